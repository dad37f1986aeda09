"""The index of names that lead to the catalogue's entries."""

import re
import unicodedata
from bisect import bisect_left
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import OSA

from worldmove_core.environment import ASSETS

PATH = ASSETS / "world" / "names.parquet"
_SHORT = {"saint": "st", "sankt": "st", "sainte": "ste", "fort": "ft", "mount": "mt"}


class Kind(IntEnum):
    """What a name is to the entry that it leads to."""

    OWN = 0
    OTHER = 1  # former, foreign or informal
    SUBURB = 2  # of a place within its outline
    CODE = 3  # such as NSW, which only follows a city's name


class Name(NamedTuple):
    """A folded name, the id to which it leads, and a weight in people, which ranks its namesakes."""

    text: str
    place: int
    kind: int
    weight: float


def fold(text: str) -> str:
    """A name without case, accents or punctuation. Scripts other than Latin are kept, as they tell homophones apart."""
    letters = (c for c in unicodedata.normalize("NFKD", text).casefold() if not unicodedata.combining(c))
    plain = "".join(anyascii(c) if c < "\u0370" or c in "\u2018\u2019" else c for c in letters).lower()
    return " ".join(
        _SHORT.get(word, word) for word in re.split(r"[\s\-\u2013_,/()]+", re.sub("['`.]", "", plain)) if word
    )


@cache
def _columns() -> list[pa.Array]:
    """The fields of every `Name`, sorted by text."""
    return [column.combine_chunks() for column in pq.ParquetFile(PATH).read(list(Name._fields)).columns]


@cache
def _texts() -> list[str]:
    return _columns()[0].to_pylist()


def _between(first: str, end: str) -> list[Name]:
    start, stop = (bisect_left(_columns()[0], text, key=pa.StringScalar.as_py) for text in (first, end))
    return list(map(Name, *(column[start:stop].to_pylist() for column in _columns()), strict=True))


def exact(text: str) -> list[Name]:
    """The names that are a folded text."""
    return _between(text, text + "\0")


def longer(text: str) -> list[Name]:
    """The names that begin with a folded text, and go on."""
    return _between(text + "\0", text + "\U0010ffff")


def misspelt(text: str, typos: int) -> list[Name]:
    """The names within some typos of a folded text, if it is long enough to bear them."""
    if len(text) < 4 * typos:
        return []
    hits = process.extract(text, _texts(), scorer=OSA.distance, score_cutoff=typos, limit=None)
    return [Name(*(column[row].as_py() for column in _columns())) for _, distance, row in hits if distance]
