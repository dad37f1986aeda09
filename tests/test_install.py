import ast
import re
import runpy
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_every_library_that_is_imported_is_declared():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {re.match(r"[\w-]+", line)[0] for line in listed} | {"distributed"}  # an extra of dask
    files = [*ROOT.glob("worldmove_core/**/*.py"), *ROOT.glob("pages/*.py")]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text("utf-8")))]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules = {name.split(".")[0] for name in names} - {*sys.stdlib_module_names, "worldmove_core"}
    owners = packages_distributions()
    assert {owners[module][0].lower().replace("_", "-") for module in modules} <= declared


@pytest.fixture
def bootstrap():
    return runpy.run_path(str(ROOT / "bootstrap.py"))


def test_the_package_asks_for_the_python_that_is_set_up(bootstrap):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == f">={bootstrap['PYTHON']}"


@pytest.mark.parametrize("running", ["3.11.7", "3.99.0"])
def test_another_python_sets_up_with_the_pinned_one_or_names_it(bootstrap, monkeypatch, running):
    monkeypatch.setattr("platform.python_version", lambda: running)
    monkeypatch.setattr("shutil.which", lambda name: f"/opt/{name}")
    assert bootstrap["interpreter"]() == f"/opt/python{bootstrap['PYTHON']}"
    monkeypatch.setattr("shutil.which", lambda name: None)
    assert f"needs Python {bootstrap['PYTHON']}" in bootstrap["unsupported"]()


@pytest.mark.parametrize(
    ("machine", "version", "is_refused"), [("x86_64", "15.1", True), ("arm64", "13.6", True), ("arm64", "14.0", False)]
)
def test_a_mac_without_a_build_of_torch_is_told_so(bootstrap, monkeypatch, machine, version, is_refused):
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setattr("platform.mac_ver", lambda: (version, "", ""))
    assert ("Apple silicon" in bootstrap["unsupported"]()) == is_refused
