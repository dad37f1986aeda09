"""The `worldmove` command. Each subcommand imports what it needs, so that the quick ones start quickly."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from worldmove_core.cli.arguments import parser
from worldmove_core.errors import InputError

_OBJECTS_A_COLLECTION = 50_000


def _skip_last_collection() -> None:
    # Torch's triton reports each object that is left as a leak.
    if "triton" not in sys.modules:
        gc.freeze()


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Bad input gives status 2 and one message."""
    # The libraries' objects all last, and walking them as they load and again at exit takes a fifth of a short command.
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    atexit.register(_skip_last_collection)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        args = parser().parse_args(argv)
        if args.offline:
            os.environ["WORLDMOVE_OFFLINE"] = "1"
        status = args.action(args)
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:  # as in `worldmove cities | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, OSError) as error:
        print(f"worldmove: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError | PermissionError | NotADirectoryError | FileExistsError) else 1
    except KeyboardInterrupt:
        return 130
