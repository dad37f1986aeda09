"""Set up .venv, then open the portal or run the tests. It needs only Python 3.11 or later.

python3 bootstrap.py serve [OPTIONS]
python3 bootstrap.py test [OPTIONS]
"""

import os
import platform
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parent.resolve()
BIN = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
OLDEST_PYTHON = (3, 11)
ACTIONS = {"serve": ("requirements.txt", ["worldmove_core", "serve"]), "test": ("requirements-dev.txt", ["pytest"])}


def unsupported() -> str:
    """Why the pinned libraries cannot be installed here, or nothing."""
    if sys.version_info[:2] < OLDEST_PYTHON:
        return "WorldMove needs Python 3.11 or later."
    if sys.platform == "darwin" and (platform.machine() != "arm64" or int(platform.mac_ver()[0].split(".")[0]) < 14):
        return (
            "On a Mac, WorldMove's PyTorch needs Apple silicon, macOS 14 or later, and a Python that does not run "
            "under Rosetta. On any other Mac, run it in a Linux container or virtual machine."
        )
    return ""


def install(requirements: str) -> None:
    """Install what is pinned, unless it has been already."""
    pinned = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", requirements))
    stamp = BIN.parent / f"{requirements}.installed"
    if not (stamp.exists() and stamp.read_bytes() == pinned):
        print("Installing into .venv, which takes a few minutes the first time.", flush=True)
        if not BIN.exists():
            venv.create(BIN.parent, with_pip=True, symlinks=os.name != "nt")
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
