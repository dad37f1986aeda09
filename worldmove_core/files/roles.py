"""What each input needs from a file, and the column names that say so."""

import re
import unicodedata

# A role's patterns, from the plainest to the vaguest. The first that fits any column decides, and must fit only one.
type Role = tuple[str, ...]

_LON = "lon|lng|long|longitude"
_LAT = "lat|latitude"
_FROM = "origin|orig|o|from|start|source|src|home|h|residence|pickup"
_TO = "destination|dest|d|to|end|target|dst|work|w|workplace|dropoff"
_TRIP_FROM, _TRIP_TO = (re.sub(r"\|(home|h|residence|work|w|workplace)\b", "", ends) for ends in (_FROM, _TO))
_ZONE = "id|zone|zone_id|code|taz|geocode|geoid"
_DETAIL = r"(_?\d{2,4})?(_(in_)?(thousands|millions|000s?|density|per_\w+))?"
_CLOCK = "(_(utc|gmt|local))?"
ROW_NUMBER = r"|f?id|gid|ogc_fid|objectid\w*|index|unnamed_\d+|row\w*|no|nr"
# Numbers that are never the values of a file with just one column of them.
NOT_A_VALUE = rf"{ROW_NUMBER}|\w*(_id|_code|_no)|{_ZONE}|\w*area\w*|shape_\w+|perimeter|year|z|alt\w*|elev\w*"
NOT_A_COUNT = r"\w*(household|dwelling|income|price|age|mean|median|avg|index|male|men)s?(_\w+)?"


def _end(ends: str, axis: str) -> str:
    return f"({ends})_?({axis})|({axis})_?({ends})"


_POSITION: dict[str, Role] = {"lon": (_LON, "x"), "lat": (_LAT, "y")}
_JOBS = ("jobs", f"(total_)?(jobs|employment|employees)(_total)?{_DETAIL}")
ROLES: dict[str, dict[str, Role]] = {
    "boundary": {},
    "population": {
        "population": (
            "population",
            f"(total_?)?(population|pop|residents|people|persons|inhabitants)(_total)?{_DETAIL}",
            "count",
        ),
        "jobs": _JOBS[:1],
        **_POSITION,
    },
    "jobs": {"jobs": (*_JOBS, "count"), **_POSITION},
    "pois": {
        "category": ("category", "taxonomy", "basic_category", "categories", "fclass", "type|class|kind"),
        "jobs": _JOBS[:1],
        **_POSITION,
    },
    "od": {
        "origin": ("origin", f"({_FROM})(_?({_ZONE}))?|geo_code1"),
        "destination": ("destination", f"({_TO})(_?({_ZONE}))?|geo_code2"),
        "count": (
            f"(commuters|count|flows?|trips|volume|people|workers){_DETAIL}",
            "total|all|s000",
            "n|value",
        ),
        "origin_lon": (_end(_FROM, f"{_LON}|x"),),
        "origin_lat": (_end(_FROM, f"{_LAT}|y"),),
        "destination_lon": (_end(_TO, f"{_LON}|x"),),
        "destination_lat": (_end(_TO, f"{_LAT}|y"),),
    },
    "zones": {
        "zone": ("zone", "zone_id", r"taz\w*|geoid\d*|code", "id"),
        "name": ("name", r"(zone|district|ward|area)_?name|namelsad\d*|name\d+|nom|nombre|nome"),
        **_POSITION,
    },
    "traces": {
        "person": (
            "person",
            "uid|(person|user|participant|respondent|individual|member)(_?(id|no|num|number))?",
            "(device|agent)(_?id)?",
            "(trajectory|traj|track)(_?id)?",
            "id",
        ),
        "household": ("(household|hh|house|family)(_?(id|no|num|number))?",),
        "lon": (_LON, _end(_TRIP_TO, f"{_LON}|x"), "x"),
        "lat": (_LAT, _end(_TRIP_TO, f"{_LAT}|y"), "y"),
        "geom": ("geom|geometry|wkt",),
        "origin_lon": (_end(_TRIP_FROM, f"{_LON}|x"),),
        "origin_lat": (_end(_TRIP_FROM, f"{_LAT}|y"),),
        "start": (
            f"(started_at|start_?time|start_datetime){_CLOCK}",
            f"(date_?time|tracked_at|(utc_?|local_?)?timestamp){_CLOCK}",
            f"(start|depart|departure)(_?time)?{_CLOCK}",
            f"((utc_?|local_?)?time|t){_CLOCK}",
        ),
        "end": (
            f"(finished_at|leaving_datetime|end_?time|end_datetime){_CLOCK}",
            f"(end|arrive|arrival)(_?time)?{_CLOCK}",
        ),
        "date": ("date|travel_date", "day"),
        "activity": ("activity", "activity_type|(trip_|dest_|destination_)?purpose"),
        "weight": ("weight", "(person|expansion)_(weight|factor)"),
    },
    "exposure": {"value": ("value",), **_POSITION},
    "fleet": {name: (name,) for name in ("vehicle", "mode", "fuel", "share", "occupancy", "size")},
}
# Columns of fixed layouts, which a user has no need to name.
FIXED = {
    "pois": ("key", "value", "confidence", "operating_status"),
    "traces": ("day", "weekday", "start_min", "end_min", "start_slot", "end_slot", "depart_min", "arrive_min"),
}


def plain_name(header: object) -> str:
    """A column's name in lower case, with underscores, and without what it has in brackets."""
    text = unicodedata.normalize("NFKC", str(header)).lower()
    return re.sub(r"[\W_]+", "_", re.sub(r"\(.*\)|\[.*\]", "", text)).strip("_")


def fits(pattern: str, header: str) -> bool:
    """Whether a column's plain name is one that a pattern describes."""
    return bool(re.fullmatch(pattern, plain_name(header)))


def is_destination(header: str) -> bool:
    """Whether a column of longitudes is named as the end of a trip."""
    return fits(ROLES["traces"]["lon"][1], header)


def is_other_longitude(header: str) -> bool:
    """Whether a column may hold the longitude of a trip's start, under a name that no role has."""
    name = plain_name(header)
    return bool(re.search(rf"(^|_)({_LON})(\d|_|$)", name)) and not re.search("home|work|school", name)
