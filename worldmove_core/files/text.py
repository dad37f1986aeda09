"""Open a user's text file, and keep their text inert in a spreadsheet."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from worldmove_core.errors import InputError
from worldmove_core.files.user_file import UserFile


def inert(text: str) -> str:
    """Text that a spreadsheet shows as it is, and never runs as a formula."""
    is_risky = re.match(r"[\t\r\n]|\s*[-=+@\uff1d\uff0b\uff0d\uff20]", text) and not re.fullmatch(r"-\d+(\.\d+)?", text)
    return f"'{text}" if is_risky else text


def not_text(file: UserFile) -> InputError:
    """The error for bytes that are not text in a file's encoding."""
    return InputError(
        f"{file.name} is not {file.encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding, such as "
        "cp1252 for Excel's CSV in Western Europe and the Americas (--encoding cp1252)."
    )


@contextmanager
def opened(file: UserFile) -> Iterator[TextIO]:
    """A file's text, gzipped or not: in the encoding that the user named, that its byte order mark says, or UTF-8."""
    try:
        with gzip.open(file.path) if file.path.suffix.lower() == ".gz" else file.path.open("rb") as raw:
            marked = json.detect_encoding(raw.peek(4)[:4])
            yield io.TextIOWrapper(raw, (file.encoding or marked) if marked == "utf-8" else marked)
    except UnicodeError as error:
        raise not_text(file) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{file.name} is not a whole gzip file.") from error
    except LookupError as error:
        if isinstance(error, KeyError | IndexError):
            raise
        raise InputError(f"There is no encoding {file.encoding!r}. Name one such as cp1252 or shift_jis.") from error


def blocks(file: UserFile, megabytes: int) -> Iterator[str]:
    """A file's text in pieces, up to a limit."""
    size = 0
    with opened(file) as text:
        while block := text.read(1 << 22):
            if (size := size + len(block.encode())) > megabytes * 1e6:
                raise InputError(f"{file.name} holds more than the limit of {megabytes} MB of text.")
            if "\0" in block:
                raise not_text(file)
            yield block
