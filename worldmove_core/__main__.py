"""`python -m worldmove_core` is the `worldmove` command."""

import sys

from worldmove_core.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
