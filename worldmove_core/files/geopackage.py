"""Reduce a GeoPackage to its stored data.

A GeoPackage is an SQLite database, whose views, triggers, virtual tables and generated columns are programs. GDAL runs
them with modules that read any file on the computer.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path


def inert_copy(path: Path, copy: Path) -> Path:
    """A copy that holds ordinary tables and nothing else. Python's SQLite has none of GDAL's modules, and makes it."""
    shutil.copyfile(path, copy)
    with closing(sqlite3.connect(copy, isolation_level=None)) as database:
        database.execute("PRAGMA writable_schema = ON")
        # SQLite builds each object from this text, whatever the other columns claim.
        database.execute("DELETE FROM sqlite_master WHERE sql NOT LIKE 'CREATE TABLE %'")
    with closing(sqlite3.connect(copy, isolation_level=None)) as database:
        columns = "SELECT t.name FROM sqlite_master t, pragma_table_xinfo(t.name) c WHERE c.hidden"
        if computed := database.execute(columns).fetchone():
            raise ValueError(f"its table {computed[0]!r} has a computed column. Save it as plain values")
        for listing in ("gpkg_contents", "gpkg_geometry_columns"):
            database.execute(
                f"DELETE FROM {listing} WHERE lower(table_name) NOT IN (SELECT lower(name) FROM sqlite_master)"
            )
        if not database.execute("SELECT 1 FROM gpkg_geometry_columns").fetchone():
            raise ValueError("it stores no table of shapes. A view is not run: save it as a layer of its own")
    return copy
