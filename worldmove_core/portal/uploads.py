"""Visitors' files and drawings. Each is kept under a token that only its content gives, and none is ever listed."""

import hashlib
import os
import re
from pathlib import Path

from worldmove_core.environment import cache_dir
from worldmove_core.errors import InputError
from worldmove_core.storage import evict, staged

MAX_GIGABYTES = 2  # of all uploads; the least recently used go first


def safe_name(name: str) -> str:
    """A file's name without any folder or odd character."""
    given = Path(name.replace("\\", "/"))
    return re.sub(r"[^\w .()+-]", "_", given.stem[:50].strip(". ") + given.suffix[:10]).lstrip(".") or "file"


def store(name: str, content: bytes) -> str:
    """Keep a file, and return its token."""
    name = safe_name(name)
    token = hashlib.sha256(name.encode() + b"/" + content).hexdigest()[:32]
    root = cache_dir() / "uploads"
    if not (root / token / name).is_file():
        root.mkdir(parents=True, exist_ok=True)
        with staged(root / token) as staging:
            (staging / name).write_bytes(content)
        evict(root, MAX_GIGABYTES * 1e9, grace=0)
    return token


def path_of(token: str) -> Path:
    """The file behind a token."""
    folder = cache_dir() / "uploads" / token
    if not re.fullmatch("[0-9a-f]{32}", token) or not (path := next(folder.glob("*"), None)):
        raise InputError("This link's file or drawing is no longer on the server. Upload or draw it again.")
    os.utime(folder)
    return path
