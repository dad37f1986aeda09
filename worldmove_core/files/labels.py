"""The activity that each of a file's labels means."""

import re
import unicodedata

import numpy as np
import pandas as pd
from anyascii import anyascii
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.files.table import Table

MOST_UNKNOWN = 0.1  # of the rows; more labels that no word explains would hide homes or workplaces
ACCOUNT = "Its commonest labels are read thus"  # begins the last sentence of an account, which quotes the file
_WORDS = {
    "home": "home residence house casa hogar domicile maison zuhause hause",
    "work": "work working workplace job office employment trabajo trabalho travail arbeit",
    "education": "education school study studies university college escuela estudio escola ecole etudes schule",
    "shop": "shop shops shopping groceries grocery buy market compras achats einkauf",
    "leisure": "leisure social sport sports eat eating meal meals recreation recreational entertainment restaurant "
    "exercise visit visiting friend friends holiday ocio lazer loisirs freizeit",
    "other": "other others errand errands escort escorting accompany drop pick dropoff pickup medical health doctor "
    "personal business religious worship service services transfer otro otros outro autre",
}
_FILLERS = (
    "a al at back de do for go going la le main my nach own para place regreso regular retour return returned "
    "returning the to travel traveled travelled trip usual volver went zur"
)
_ANCHORS = ("home", "work", "education")
_MEANINGS = {word: activity for activity, words in _WORDS.items() for word in words.split()}


def _meaning(label: str) -> str | None:
    """An activity; empty if the label says that it is not known; "?" if it could mean two; None if it is strange."""
    words = [word for word in re.findall("[a-z]+|[0-9]+", anyascii(label).lower()) if word not in _FILLERS.split()]
    if " ".join(words) in ("", "unknown", "na", "n", "nan", "none"):
        return ""
    found = dict.fromkeys(_MEANINGS[word] for word in words if word in _MEANINGS)
    if not found.keys() & _ANCHORS:
        return next(iter(found), None)
    # "A friend's home" and "work from home" name an anchor, and are not at it.
    return next(iter(found)) if len(found) == 1 and all(w in _MEANINGS or w.isdigit() for w in words) else "?"


def _key(label: object) -> str:
    return re.sub(r"\.0$", "", " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split()))


def activities(table: Table, column: pd.Series) -> NDArray:
    """Each row's position among `ACTIVITIES`, or -1. The user's `labels` go first, and "*" is any that is unclear."""
    given = {_key(label): activity.strip().lower() for label, activity in table.file.labels}
    if strange := set(given.values()) - {*_WORDS, "unknown"}:
        raise InputError(f"There is no activity {min(strange)!r}. The activities are {', '.join(_WORDS)} and unknown.")
    codes, labels = pd.factorize(column.astype("str"))
    if len(labels) > 10_000:
        table.ask("activity", "has too many different labels for activities in its column", [str(column.name)])
    found = pd.DataFrame({"label": labels, "rows": np.bincount(codes[codes >= 0], minlength=len(labels))})
    found["activity"] = [given.get(_key(label)) or _meaning(label) for label in labels]
    strangers = found.activity.isna()
    unclear = strangers | (found.activity == "?")
    if "*" not in given and ((unclear & ~strangers).any() or found.rows[strangers].sum() > MOST_UNKNOWN * len(column)):
        names = ", ".join(repr(label[:40]) for label in found[unclear].nlargest(8, "rows").label)
        raise InputError(
            f"{table.name} has labels in {column.name} that mean no one activity: {names}. Give each one of "
            f'{", ".join(_WORDS)} (--labels "LABEL=home,LABEL=work,*=other").'
        )
    found.loc[unclear, "activity"] = given.get("*", "other")
    renamed = found[(found.label.str.lower() != found.activity) & (found.activity != "")].nlargest(12, "rows")
    if len(renamed):
        pairs = (f"{label[:40]} as {activity}" for label, activity in zip(renamed.label, renamed.activity, strict=True))
        table.notes.append(f"{ACCOUNT}: {', '.join(pairs)}.")
    return np.r_[pd.Index(list(_WORDS)).get_indexer(found.activity), -1].astype(np.int8)[codes]
