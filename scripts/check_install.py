"""Install the wheel in a new environment outside the checkout, and generate and serve with it.

python scripts/check_install.py [--git]

The environment borrows this one's libraries. With --git it is a clean one, installed from the checkout's git URL.
"""

import os
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from contextlib import suppress
from pathlib import Path

import requests

ROOT = Path(__file__).parents[1].resolve()
MAX_WHEEL_MEGABYTES = 80


def install(folder: Path) -> Path:
    venv.create(folder / "env", with_pip=True)
    programs = Path(sysconfig.get_path("scripts", vars={"base": folder / "env"}))
    pip = [programs / "python", "-m", "pip", "install", "-q"]
    if "--git" in sys.argv:
        subprocess.run([*pip, "-c", ROOT / "requirements.txt", f"git+{ROOT.as_uri()}"], check=True)
        return programs
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    wheel = next(folder.glob("*.whl"))
    assert wheel.stat().st_size < MAX_WHEEL_MEGABYTES * 1e6
    subprocess.run([*pip, "--no-deps", wheel], check=True)
    Path(sysconfig.get_path("purelib", vars={"base": folder / "env"}), "borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )
    return programs


def main(folder: Path) -> None:
    command = install(folder) / "worldmove"
    os.environ.update(WORLDMOVE_OFFLINE="1", WORLDMOVE_CACHE=str(folder / "cache"))
    subprocess.run([command, "generate", "Suva", "--out", "run"], cwd=folder, check=True)
    subprocess.run([command, "export", "run", "--format", "kepler", "--out", "kepler.zip"], cwd=folder, check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"http://127.0.0.1:{port}"
    with subprocess.Popen([command, "serve", "--port", str(port), "--no-browser"], cwd=folder) as server:
        try:
            while server.poll() is None:
                with suppress(requests.ConnectionError):
                    requests.get(address)
                    break
                time.sleep(0.2)
            for path in (
                "web/map.js",
                "web/vendor/deck.gl/deck.js",
                "web/vendor/leaflet/leaflet.js",
                "tiles/7/77/64.png",
                "world",
            ):
                requests.get(f"{address}/api/{path}").raise_for_status()
            sys.path.append(str(ROOT / "benchmarks"))
            from visits import visit

            visit(address, "city=Suva")
        finally:
            server.terminate()
    print("The installed package generates, exports and serves.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
