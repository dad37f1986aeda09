"""Failures as a visitor is told of them."""

import errno
import logging
import os
import re
import tempfile
from pathlib import Path

from worldmove_core.environment import ASSETS, cache_dir
from worldmove_core.errors import InputError

_OPTION = r" \(--(columns|layer|encoding|units|labels|time-zone) [^()]*\)"
READING = "How it is read"  # the title of the controls that stand for those options


def _without_paths(message: str) -> str:
    extract = os.environ.get("WORLDMOVE_POIS")
    folders = [cache_dir(), Path(tempfile.gettempdir()), ASSETS, *([Path(extract).parent] if extract else [])]
    for folder in sorted({str(form) for f in folders for form in (f, f.absolute())}, key=len, reverse=True):
        if len(folder) > 1:
            message = re.sub(rf"(?<!\S){re.escape(folder)}\S*[\\/]", "", message)
    return message


def explain(error: Exception) -> tuple[str, int]:
    """A message without the server's paths or the command's options, and an HTTP status. A fault is logged."""
    if isinstance(error, InputError):
        return re.sub(_OPTION, f', under "{READING}" beside the file', _without_paths(str(error))), 400
    logging.getLogger(__name__).error("A request failed", exc_info=error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "The server's disk is full. Try again later, or tell whoever runs it.", 507
    return "The server could not finish this. Its log has the details.", 500
