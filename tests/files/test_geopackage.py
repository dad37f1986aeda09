import sqlite3
import zipfile
from contextlib import closing

import geopandas as gpd
import pytest
import shapely

import worldmove_core as wm
from worldmove_core.files import vectors
from worldmove_core.files.user_file import UserFile

BOX = shapely.box(-22.1, 64, -21.6, 64.3)


def read_layer(path):
    return vectors.read_layer(UserFile(path, "zones"))


@pytest.fixture
def package(tmp_path):
    """Writes a GeoPackage of one zone, with some more objects, and lists the view `shown` in the zone's place."""

    def write(*objects, shown=None):
        gpd.GeoDataFrame({"name": ["plain"]}, geometry=[BOX], crs=4326).to_file(path := tmp_path / "z.gpkg", layer="z")
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            for table in ("gpkg_contents", "gpkg_geometry_columns") if shown else ():
                database.execute(f"UPDATE {table} SET table_name = ?", [shown])
            database.execute("PRAGMA writable_schema = ON")
            for kind, name, sql in objects:
                database.execute("INSERT INTO sqlite_master VALUES (?, ?, ?, 0, ?)", [kind, name, name, sql])
        return path

    return write


@pytest.mark.parametrize("name", ["z.gpkg", "z.zip", "z.shp"])
def test_a_view_cannot_read_another_file(package, town, tmp_path, name):
    (secret := tmp_path / "secret.txt").write_text("word\nswordfish\n")
    path = package(
        ("table", "v", f"CREATE VIRTUAL TABLE v USING VirtualText('{secret}', 'UTF-8', 1, POINT, DOUBLEQUOTE, ',')"),
        ("view", "leak", "CREATE VIEW leak AS SELECT fid, geom, word AS name FROM z, v"),
        shown="leak",
    )
    if name == "z.zip":
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.write(path, path.name)
    else:
        path.rename(tmp_path / name)
    with pytest.raises(wm.InputError, match=r"A view is not run|not what its name says"):
        wm.export(town, "od.csv", tmp_path / "od.csv", zones=tmp_path / name)


def test_an_endless_view_is_not_run(package):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i AS fid, geom FROM n, z"
    with pytest.raises(wm.InputError, match="A view is not run"):
        read_layer(package(("view", "endless", f"CREATE VIEW endless AS {endless}"), shown="endless"))


def test_a_computed_column_is_refused(package):
    with closing(sqlite3.connect(path := package())) as database:
        database.execute("ALTER TABLE z ADD COLUMN huge BLOB AS (zeroblob(900000000))")
    with pytest.raises(wm.InputError, match="computed column"):
        read_layer(path)


def test_a_plain_layer_is_read_beside_a_view_and_its_file_is_untouched(package):
    path = package(("view", "names", "CREATE VIEW names AS SELECT name FROM z"))
    before = path.read_bytes()
    table, shapes = read_layer(path)
    assert (table.values("name").tolist(), shapes[0].equals(BOX)) == (["plain"], True)
    assert path.read_bytes() == before
