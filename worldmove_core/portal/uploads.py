"""Visitors' files and drawings. Each is kept under a token that only its content gives, and none is ever listed."""

import base64
import hashlib
import json
import os
import re
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

from pydantic import TypeAdapter

from worldmove_core.environment import cache_dir
from worldmove_core.errors import InputError
from worldmove_core.files.user_file import UserFile
from worldmove_core.storage import evict, staged

MAX_GIGABYTES = 2  # of all uploads; the least recently used go first
_CHOICES = "~"  # after it, a token says how its file is read
_FILES = TypeAdapter(UserFile)


def safe_name(name: str) -> str:
    """A file's name without any folder or odd character."""
    given = Path(name.replace("\\", "/"))
    return re.sub(r"[^\w .()+-]", "_", given.stem[:50].strip(". ") + given.suffix[:10]).lstrip(".") or "file"


@lru_cache(maxsize=256)
def _token_of(path: Path, *state: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(path.name.encode() + b"/")).hexdigest()[:32]


def _is_whole(path: Path) -> bool:
    return path.is_file() and _token_of(path, (stat := path.stat()).st_size, stat.st_ctime_ns) == path.parent.name


def store(name: str, content: bytes) -> str:
    """Keep a file, and return its token."""
    name = safe_name(name)
    token = hashlib.sha256(name.encode() + b"/" + content).hexdigest()[:32]
    root = cache_dir() / "uploads"
    if not _is_whole(root / token / name):
        root.mkdir(parents=True, exist_ok=True)
        with staged(root / token) as staging:
            (staging / name).write_bytes(content)
        evict(root, MAX_GIGABYTES * 1e9, grace=0)
    return token


def path_of(token: str) -> Path:
    """The file behind a token."""
    folder = cache_dir() / "uploads" / (token := token.partition(_CHOICES)[0])
    if not re.fullmatch("[0-9a-f]{32}", token) or not (path := next(filter(_is_whole, folder.glob("*")), None)):
        raise InputError("This link's file or drawing is no longer on the server. Upload or draw it again.")
    os.utime(folder)
    return path


def file_of(token: str, kind: str) -> UserFile:
    """The file behind a token as a kind of input, with the choices that the token carries."""
    path = path_of(token)
    choices = token.partition(_CHOICES)[2]
    try:
        chosen = json.loads(base64.urlsafe_b64decode(choices + "==")) if choices else {}
        return _FILES.validate_python({**chosen, "path": path, "kind": kind})
    except ValueError, TypeError, RecursionError:
        raise InputError("This link is damaged. Remove its file, and upload it again.") from None


def token_of(file: UserFile) -> str:
    """The token of a stored file with its choices."""
    chosen = {name: value for name, value in asdict(file).items() if value and name not in ("path", "kind")}
    choices = base64.urlsafe_b64encode(json.dumps(chosen, separators=(",", ":")).encode()).decode().rstrip("=")
    return file.path.parent.name + (_CHOICES + choices if chosen else "")
