"""How much people travel, by region. Cities differ more in this than in anything a model can tell from a map."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from worldmove_core.places.countries import countries

WORLD = "World"
OWN = "the data on which the model was fine-tuned"
ATTENDANCE = 0.8  # on a weekday; assumed for students, and for workers where no survey tells
# The weekday that each calendar day, Monday first, behaves like: 5 is a half-busy day off and 6 the day of rest.
_WEEKS = {
    (0, 1, 2, 4, 6, 5, 0): "BD BH DJ DZ EG IQ JO KW LY MV OM PS QA SA SD SY YE",
    (0, 1, 2, 4, 5, 6, 0): "IL",
    (1, 2, 4, 5, 6, 0, 1): "AF IR SO",
}


@dataclass(frozen=True)
class Level:
    """A weekday's travel. Shares are of all residents."""

    stay_home: float
    commute: float  # go to work
    study: float  # go to a school or university, and not to work
    trips: float  # by each person who goes out
    attendance: float = ATTENDANCE  # the share of those with a workplace who go to it

    def adjusted(self, stay_home: float | None, commute: float | None) -> "Level":
        """The level with a user's own shares; the shares that were not given keep their part of what is left."""
        given = [value for value in (stay_home, commute) if value is not None]
        replaced = self.stay_home * (stay_home is not None) + self.commute * (commute is not None)
        scale = max(1 - sum(given), 0) / max(1 - replaced, 1e-9)
        return replace(
            self,
            stay_home=self.stay_home * scale if stay_home is None else stay_home,
            commute=self.commute * scale if commute is None else commute,
            study=self.study * scale,
        )


def region_of(country_code: str) -> str:
    """The region whose level a country takes."""
    continent = countries()[country_code].continent
    if country_code in ("US", "CA"):
        return "North America"
    if continent in ("North America", "South America"):
        return "Latin America"
    if continent == "Europe" or country_code in ("AU", "NZ"):
        return "Europe and Australasia"
    if country_code in ("IN", "PK", "BD", "NP", "LK", "AF"):
        return "South Asia"
    return "Africa" if continent == "Africa" else WORLD


def week_of(country_code: str) -> tuple[int, ...]:
    """The weekday that each calendar day behaves like, Monday first."""
    return next((week for week, codes in _WEEKS.items() if country_code in codes.split()), tuple(range(7)))


def _median(values: pd.Series, weights: pd.Series) -> float:
    known = values.dropna().sort_values()
    ladder = weights[known.index].cumsum() - weights[known.index] / 2
    return float(np.interp(weights[known.index].sum() / 2, ladder, known))


def regional_levels(surveys: pd.DataFrame) -> dict[str, Level]:
    """The level of the world, of each region and of each surveyed country, by name or code.

    Rows hold `city`, `country` and the fields of `Level`, any of which may be missing. Surveys differ by method as
    much as by place, so a level is the median of its cities, in which the next wider level also has a vote.
    """
    if surveys.attendance.isna().all():
        surveys = surveys.assign(attendance=ATTENDANCE)
    out = 1 - surveys.stay_home
    cities = (
        surveys.assign(commute=surveys.commute / out, study=surveys.study / out).groupby(["country", "city"]).mean()
    )
    country = cities.index.get_level_values("country")
    cities = cities[list(Level.__annotations__)].reset_index(drop=True)

    def middle(rows: pd.DataFrame, wider: list[pd.Series], vote: float = 0) -> pd.Series:
        table = pd.concat([rows, pd.DataFrame(wider)], ignore_index=True)
        return table.apply(_median, weights=pd.Series([1.0] * len(rows) + [vote] * len(wider)))

    medians = {WORLD: middle(cities, [])}
    medians |= {str(name): middle(rows, [medians[WORLD]], 0.5) for name, rows in cities.groupby(country.map(region_of))}
    medians |= {str(code): middle(rows, [medians[region_of(str(code))]], 1) for code, rows in cities.groupby(country)}
    return {
        name: Level(*np.round([home, work * (1 - home), study * (1 - home), *rest], 4).tolist())
        for name, (home, work, study, *rest) in medians.items()
    }
