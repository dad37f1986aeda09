"""An area's shares of trips by mode: a regression on its size, density and country, under any that the user gives."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from worldmove_core.model.customs import customs_of
from worldmove_core.model.day import MODES, Mode
from worldmove_core.model.participation import region_of
from worldmove_core.places.countries import countries

# For each of `predictors`, its weight in the log of active trips over private motor ones, the same for transit, and
# the logit of cycling among active trips.
type ShareWeights = dict[str, list[float]]
OTHER_SHARE = 0.01  # about the surveys' median
LEAST_CARS = 0.45  # of private motor trips, however many motorcycles there are; assumed


class UrbanForm(NamedTuple):
    """A city's people, and the density at which they live: the geometric mean of their people a km2."""

    people: float
    density: float

    @classmethod
    def of(cls, population: NDArray, km2: NDArray | float) -> UrbanForm:
        """From its cells."""
        return cls(population.sum(), np.exp(np.average(np.log(population / km2 + 10), weights=population + 1e-9)))


def predictors(country_code: str, form: UrbanForm) -> dict[str, float]:
    """Those of a city."""
    country = countries()[country_code]
    region = region_of(country_code)
    size = np.log(np.clip(form.people, 2e4, 2e7) / 5e5)
    density = np.log(np.clip(form.density, 300, 25_000) / 2500)
    # Transit takes off only in the densest cities of a country, such as New York.
    traits = {"level": 2, "size": size, "density": density, "crowding": 2 * max(density - 0.5, 0)}
    return {
        "all trips": 1,  # a row that may count only commutes has 0
        "vehicles": np.log(country.vehicles + 0.03) + 1,
        **traits,
        **{f"{name} in {area}": value / 2 for name, value in traits.items() for area in (region, country_code)},
    }


def estimated(weights: ShareWeights, country_code: str, form: UrbanForm) -> NDArray:
    """The share of each of `MODES`. That of motorcycles is the country's, which is model-labelled."""
    terms = (value * np.array(weights.get(name, [0] * 3)) for name, value in predictors(country_code, form).items())
    *log_ratios, cycling = sum(terms, np.zeros(3))
    active, transit, private = softmax([*log_ratios, 0])
    motorcycle = customs_of(country_code).motorcycle
    car = max(private - motorcycle, LEAST_CARS * private)
    shares = np.array([active * expit(-cycling), active * expit(cycling), 0, car, transit, 0])
    shares *= (1 - motorcycle - OTHER_SHARE) / shares.sum()
    shares[[Mode.MOTORCYCLE, Mode.OTHER]] = motorcycle, OTHER_SHARE
    return shares


def with_given(shares: NDArray, given: Mapping[str, float]) -> NDArray:
    """Shares in which some are given by name, and the others keep their part of what is left."""
    own = np.array([given.get(mode, 0) for mode in MODES])
    rest = shares * [mode not in given for mode in MODES]
    merged = own + rest * max(1 - own.sum(), 0) / max(rest.sum(), 1e-9)
    return merged / merged.sum()
