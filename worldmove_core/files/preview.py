"""A first look at a file, from which a user chooses how it is read."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import pandas as pd

from worldmove_core.errors import InputError
from worldmove_core.files.located import is_table, layers_of, read_table
from worldmove_core.files.roles import ROLES
from worldmove_core.files.user_file import UserFile

ROWS, COLUMNS, LABELS = 4, 30, 24  # that are shown


@dataclass(frozen=True)
class Preview:
    """Whatever can be seen of a file as it is now read."""

    layers: list[str] = field(default_factory=list)
    headers: list[str] = field(default_factory=list)
    rows: pd.DataFrame | None = None
    guesses: dict[str, str] = field(default_factory=dict)  # the one column that is named as each role
    labels: list[str] = field(default_factory=list)  # the commonest, of activities


def preview(file: UserFile) -> Preview:
    """As much as can be read. Why the rest cannot is told when the file is used."""
    from worldmove_core.files.vectors import read_layer

    seen = Preview()
    if file.is_raster or file.ending in (".pbf", ".npy") or (file.kind, file.ending) == ("od", ".zip"):
        return seen
    with suppress(InputError):
        seen = Preview(layers_of(file))
        table = read_table(file) if is_table(file) else read_layer(file)[0]
        seen = replace(seen, headers=[header for header in table.headers if header])
        first = {header: table.values(header).head(ROWS).astype("str").str[:60] for header in seen.headers[:COLUMNS]}
        seen = replace(seen, rows=pd.DataFrame(first))
        by_name = ROLES[file.kind].keys() - {"zone"}  # which goes by its values
        seen.guesses.update({role: found[0] for role in by_name if len(found := table.candidates(role)) == 1})
        if header := seen.guesses.get("activity"):
            seen.labels.extend(filter(None, table.values(header).astype("str").value_counts().index[:LABELS]))
    return seen
