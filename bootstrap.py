"""Set up .venv, then open the portal or run the tests. It needs only the Python in .python-version.

python3 bootstrap.py serve [OPTIONS]
python3 bootstrap.py test [OPTIONS]
"""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.resolve()
BIN = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
PYTHON = (ROOT / ".python-version").read_text().strip()
ACTIONS = {"serve": ("requirements.txt", ["worldmove_core", "serve"]), "test": ("requirements-dev.txt", ["pytest"])}


def interpreter() -> str:
    """The path of the Python for which the libraries are pinned, or nothing. Another may be running this."""
    is_this = platform.python_version().startswith(f"{PYTHON}.")
    return sys.executable if is_this else shutil.which(f"python{PYTHON}") or ""


def unsupported() -> str:
    """Why the pinned libraries cannot be installed here, or nothing."""
    if not interpreter():
        return (
            f"WorldMove needs Python {PYTHON}, the newest for which h5py and exactextract have builds. "
            f"Install it so that python{PYTHON} is on the PATH, or run this script with it."
        )
    if sys.platform == "darwin" and (platform.machine() != "arm64" or int(platform.mac_ver()[0].split(".")[0]) < 14):
        return (
            "On a Mac, WorldMove's PyTorch needs Apple silicon, macOS 14 or later, and a Python that does not run "
            "under Rosetta. On any other Mac, run it in a Linux container or virtual machine."
        )
    return ""


def install(requirements: str) -> None:
    """Install what is pinned, unless it has been already."""
    pinned = b"".join((ROOT / name).read_bytes() for name in (".python-version", "requirements.txt", requirements))
    stamp = BIN.parent / f"{requirements}.installed"
    if not (stamp.exists() and stamp.read_bytes() == pinned):
        print("Installing into .venv, which takes a few minutes the first time.", flush=True)
        settings = BIN.parent / "pyvenv.cfg"
        if not (settings.exists() and f"= {PYTHON}." in settings.read_text("utf-8")):
            subprocess.run([interpreter(), "-m", "venv", "--clear", BIN.parent], check=True)
        subprocess.run(
            [BIN / "python", "-m", "pip", "install", "-q", "-r", requirements, "-e", "."], cwd=ROOT, check=True
        )
        stamp.write_bytes(pinned)


def main() -> int:
    """Run the action that the arguments name."""
    if len(sys.argv) < 2 or sys.argv[1] not in ACTIONS:
        sys.exit(__doc__)
    if cause := unsupported():
        sys.exit(cause)
    requirements, module = ACTIONS[sys.argv[1]]
    install(requirements)
    os.chdir(ROOT)
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    command = [str(BIN / "python"), "-m", *module, *sys.argv[2:]]
    if os.name != "nt":  # so that a signal reaches the server itself
        os.execv(command[0], command)
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main())
