"""Parquet, which can unpack to thousands of times its size."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from worldmove_core.errors import InputError
from worldmove_core.files.table import MAX_MEGABYTES, MAX_ROWS, Table, check_shape, distinct
from worldmove_core.files.user_file import UserFile


def _opened(file: UserFile) -> pq.ParquetFile:
    try:
        return pq.ParquetFile(file.path)
    except (ValueError, OSError) as error:
        raise InputError(f"Cannot read {file.name}: it is not a whole Parquet file.") from error


def has_shapes(file: UserFile) -> bool:
    """Whether a file is GeoParquet."""
    return file.ending == ".parquet" and b"geo" in (_opened(file).schema_arrow.metadata or {})


def _repeated_bytes(array: pa.Array) -> int:
    """The size of an array's text once each use of a dictionary's entry is spelt out."""
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_repeated_bytes, array.flatten()))
    return _repeated_bytes(array.values) if hasattr(array, "values") else 0


def check_column(file: UserFile, name: str, megabytes: int = MAX_MEGABYTES) -> None:
    """Refuse a column that would be too large in memory, without loading it."""
    meta = pq.read_metadata(file.path)
    paths = {leaf: meta.schema.column(leaf).path for leaf in range(meta.num_columns)}
    leaves = {leaf: path for leaf, path in paths.items() if path == name or path.startswith(f"{name}.")}
    chunks = [meta.row_group(group).column(leaf) for group in range(meta.num_row_groups) for leaf in leaves]
    widths = {path: max(meta.schema.column(leaf).length, 8) for leaf, path in leaves.items()}
    size = sum(max(part.total_uncompressed_size, part.num_values * widths[part.path_in_schema]) for part in chunks)
    texts = {part.path_in_schema for part in chunks if part.physical_type == "BYTE_ARRAY" and part.has_dictionary_page}
    if texts and size <= megabytes * 1e6:
        coded = pq.ParquetFile(file.path, read_dictionary=texts, arrow_extensions_enabled=False)
        groups = (coded.read_row_group(group, [name]).column(0) for group in range(meta.num_row_groups))
        size = sum(_repeated_bytes(part) for column in groups for part in column.chunks)
    if size > megabytes * 1e6:
        raise InputError(f"The column {name} of {file.name} unpacks to more than the limit of {megabytes} MB.")


def read(file: UserFile, most_rows: int = MAX_ROWS) -> Table:
    """A table, whose nested columns stay in Arrow's form."""
    stored = _opened(file)
    names = stored.schema_arrow.names
    check_shape(file.name, stored.metadata.num_rows, len(names), most_rows)

    def load(position: int) -> pd.Series:
        try:
            check_column(file, names[position])
            column = stored.read([names[position]]).column(0)
            if pa.types.is_dictionary(column.type):
                column = column.cast(column.type.value_type)
            is_plain = pa.types.is_primitive(column.type) or column.type in (pa.string(), pa.large_string())
            return column.to_pandas(types_mapper=None if is_plain else pd.ArrowDtype)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"Cannot read {file.name}: its column {names[position]} is damaged.") from error

    return Table(file, distinct(names), load, np.arange(1, stored.metadata.num_rows + 1, dtype=np.int32))
