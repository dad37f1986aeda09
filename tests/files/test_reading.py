import gzip
import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

import worldmove_core as wm
from worldmove_core.files import numbers
from worldmove_core.files.located import read_table
from worldmove_core.files.text import inert
from worldmove_core.files.user_file import user_files

BOX = (36.78, -1.32, 36.86, -1.25)
WEST = shapely.box(36.78, -1.32, 36.82, -1.25)
EAST = shapely.box(36.82, -1.32, 36.86, -1.25)
CLEAN = "lon,lat,count\n36.8,-1.3,1200\n36.84,-1.27,7.5\n"


def table_of(path, **reading):
    return read_table(user_files({"population": path}, **reading)["population"])


def residents(file, **reading):
    return wm.make_profile(BOX, population=file, surroundings=False, **reading).info["population"]


def zones(path, layer=None, **columns):
    gpd.GeoDataFrame(columns, geometry=[WEST, EAST], crs=4326).to_file(path, layer=layer)
    return path


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (
            "Census\r\n\r\nLON;Lat (°);Count\r\n36,8;-1,3;1.200\r\n;;\r\n36,84;-1,27;7,5\r\nTotal;;1207,5\r\n",
            "utf-8-sig",
        ),
        ("lon\tlat\tcount\n36.8\t-1.3\t1 200\n36.84\t−1.27\t7.5\n", "utf-16"),
        ('lon, lat, count\n36.8, -1.3, "1,200"\n36.84, -1.27, 7.5\n', "utf-8"),
        ("lon,lat,count,\r36.8,-1.3,1200,\r36.84,-1.27,7.5,\r", "utf-32"),
    ],
)
@pytest.mark.parametrize("name", ["t.csv", "T.CSV.GZ"])
def test_tables_as_people_save_them(tmp_path, text, encoding, name):
    (tmp_path / name).write_bytes((gzip.compress if "GZ" in name else bytes)(text.encode(encoding)))
    table = table_of(tmp_path / name)
    assert numbers.lonlat(table).tolist() == [[36.8, -1.3], [36.84, -1.27]]
    assert numbers.counts(table, "population").tolist() == [1200, 7.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("zone;count\na;5\nb;1.234\n", "row 3.*thousands"),
        ("zone;count\na;5\nb;many\n", "row 3.*not a number"),
        ("zone;count\na;5\nb;-4\n", "row 3.*not a count"),
        ("zone,count\nA,1,234\nB,5\n", "row 2 has more fields"),
        ("zone,count\nB,5\nA,1,234,567\n", "row 3 has more fields"),
        ('zone,count\n"B,5\nA,1\n', "never closed"),
        ("zone,pop_2010,pop_2020\na,5,6\n", r"pop_2010, pop_2020\. Choose .*--columns population=NAME"),
        ("zone,households\na,5\n", "no column named population"),
        ("zone,Population (%)\na,5\n", "--units"),
        ("Residents in thousands\nzone,population\na,5\n", "--units"),
    ],
)
def test_what_is_doubtful_is_named(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(wm.InputError, match=cause):
        numbers.counts(table_of(tmp_path / "t.csv"), "population")


def test_people_without_a_position_are_not_dropped(tmp_path):
    (path := tmp_path / "t.csv").write_text(f"{CLEAN},,900\n")
    with pytest.raises(wm.InputError, match="row 4: count '900' has no position"):
        residents(path)


def test_an_encoding_is_never_guessed(tmp_path):
    (path := tmp_path / "t.csv").write_bytes("zone,count\nSão João,5\n".encode("cp1252"))
    with pytest.raises(wm.InputError, match=r"not UTF-8 text.*--encoding"):
        table_of(path)
    assert table_of(path, encoding="cp1252").values("zone").tolist() == ["São João"]


def test_a_workbook_and_its_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "census.xlsx") as book:
        for year, people in (("2010", 100), ("2020", 300)):
            wards = pd.DataFrame({"Lon": [36.8, 36.84], "Lat": -1.3, "Population": people})
            wards.to_excel(book, sheet_name=year, startrow=2, index=False)
    with pytest.raises(wm.InputError, match=r"2010, 2020.*--layer"):
        residents(path)
    assert residents(path, layer="2020") == 600


def test_columns_layers_and_units_on_the_command_line(command, tmp_path):
    path = zones(zones(tmp_path / "z.gpkg", "old", a=[1, 1]), "new", **{"Total, 2020": [2, 3], "work": [1, 9]})
    options = ["--layer", "new", "--units", "population=thousands", "--columns", "population=total, 2020"]
    status, out, _ = command(
        "profile", path, "--island", "--population", path, *options, "--columns", "jobs=work", "--out", tmp_path / "p"
    )
    assert (status, wm.Run(tmp_path / "p").info["population"]) == (0, 5000)
    for said in ("The layer is new", "Total, 2020 as population", "Its unit is thousands", "work as jobs"):
        assert said in out


@pytest.mark.parametrize(
    ("reading", "cause"),
    [
        ({"columns": {"population": "folk"}}, "no column 'folk'. Its columns are: lon, lat, count"),
        ({"columns": {"person": "lon"}}, "has the role 'person'"),
        ({"layer": "wards"}, "has a layer 'wards'"),
        ({"units": "dozens"}, "no unit 'dozens'"),
        ({"units": {"jobs": "count"}}, "must be for one of the files"),
        ({"encoding": "klingon"}, "no encoding"),
    ],
)
def test_a_choice_that_fits_nothing_is_refused(tmp_path, reading, cause):
    (path := tmp_path / "t.csv").write_text(CLEAN)
    with pytest.raises(wm.InputError, match=cause):
        residents(path, **reading)


@pytest.mark.parametrize(
    ("header", "each"),
    [("Population ('000)", 1000), ("pop_millions", 1e6), ("People per km²", 34.46), ("pop/ha", 3446)],
)
def test_a_header_gives_the_unit(tmp_path, header, each):
    assert residents(zones(tmp_path / "z.geojson", **{header: [1, 2]})) == pytest.approx(3 * each, rel=0.005)


def test_a_choice_of_column_is_part_of_the_caches_key(tmp_path):
    path = zones(tmp_path / "z.geojson", pop_2010=[100, 100], pop_2020=[200, 200])
    assert [residents(path, columns={"population": f"pop_{year}"}) for year in (2010, 2020)] == [200, 400]


def test_a_zip_of_several_shapefiles(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "levels.zip", "w") as archive:
        for level in (1, 2):
            zones(tmp_path / f"level{level}.shp", population=[level * 100] * 2)
            for part in tmp_path.glob(f"level{level}.*"):
                archive.write(part, f"folder/{part.name}")
    with pytest.raises(wm.InputError, match="level1, level2"):
        residents(path)
    assert residents(path, layer="LEVEL2") == 400


@pytest.mark.parametrize("code", [65535, -9999, 3e38])
def test_no_data_is_never_counted(raster, code):
    values = np.full((8, 8), 10.0)
    values[3, 3:5] = code
    with pytest.raises(wm.InputError, match="code for no-data"):
        residents(path := raster(values, BOX))
    band = f'<PAMRasterBand band="1"><NoDataValue>{code}</NoDataValue><Scale>2</Scale></PAMRasterBand>'
    path.with_name("raster.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    assert residents(path) == 62 * 20


def test_a_raster_of_densities(raster):
    path = raster(np.full((3, 5), 100), BOX, name="ken_pd_2020.tif")
    with pytest.raises(wm.InputError, match="--units"):
        residents(path)
    assert (residents(path, units="count"), residents(path, units="per_km2")) == (1500, pytest.approx(6892, abs=5))
    with rasterio.open(path, "r+") as file:
        file.units = ["people per hectare"]
    assert residents(path) == pytest.approx(689_200, rel=0.001)


def test_text_stays_text_in_a_spreadsheet():
    risky = ["=1+1", " =1+1", "-1+1", "+A1", "@SUM(A1)", "\t1", "＝1+1"]
    plain = ["-1", "-2.5", "A-1", "São João"]
    assert list(map(inert, risky + plain)) == [f"'{text}" for text in risky] + plain
