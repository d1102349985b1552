"""How often 95% intervals hold the truth, for the tables of docs/intervals.md.

usage: python bench/intervals.py [SETS] [WORD]

WORD picks the cases whose titles have it.
"""

import json
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tables import row, table

import wmlr

Floats = NDArray[np.float64]
Columns = dict[str, Floats]
Random = np.random.Generator

# The intercept and slope of each class.
LINES = np.array([[1.0, 0.5], [5.0, -0.5]])


@dataclass
class Case:
    title: str
    options: dict[str, Any]
    draw: Callable[[Random], Columns]
    k: int = 1


def line(rows: int, law: str = "normal", funnel: float = 0) -> Callable[[Random], Columns]:
    def draw(random: Random) -> Columns:
        x = getattr(random, law)(size=rows)
        return {
            "x": x,
            "y": 1 + x / 2 + (0.5 + funnel * x if funnel else 1) * random.normal(size=rows),
        }

    return draw


def visits(
    groups: int,
    respond: Callable[[Random, Floats, Floats], Floats],
    effects: tuple[float, float] = (0.7, 0),
    k: int = 1,
    scales: tuple[float, float] = (1, 1),
) -> Callable[[Random], Columns]:
    """Groups of six rows, at uneven times x. `scales` multiply each class's random effects."""

    def draw(random: Random) -> Columns:
        x = np.arange(6) / 2 - 1.5 + random.uniform(size=(groups, 6)) / 2
        labels = random.integers(k, size=groups)
        own = LINES[labels] + random.normal(size=(groups, 2)) * np.outer(
            np.array(scales)[labels], effects
        )
        y = respond(random, own[:, :1] + own[:, 1:] * x, x)
        return {"x": x.ravel(), "y": y.ravel(), "id": np.repeat(np.arange(1.0, groups + 1), 6)}

    return draw


def normal(random: Random, eta: Floats, _: Floats) -> Floats:
    return eta + random.normal(size=eta.shape)


def serial(random: Random, eta: Floats, x: Floats) -> Floats:
    covariance = 0.7 * np.exp(-abs(x[:, :, None] - x[:, None, :])) + 0.3 * np.eye(6)
    noise = np.linalg.cholesky(covariance) @ random.normal(size=(*eta.shape, 1))
    return eta + noise[:, :, 0]


def counts(random: Random, eta: Floats, _: Floats) -> Floats:
    return random.poisson(np.exp(eta)).astype(float)


def binary(random: Random, eta: Floats, _: Floats) -> Floats:
    return (eta + random.logistic(size=eta.shape) > 0).astype(float)


def amounts(random: Random, eta: Floats, _: Floats) -> Floats:
    return np.exp(eta) * random.gamma(4, 1 / 4, size=eta.shape)


GROUPS = {"group": "id"}
AS_WRITTEN = [
    Case("One line on 15 rows", {}, line(15)),
    Case("One line on 300 rows", {}, line(300)),
    Case("Noise grows along an exponential x, 50 rows", {}, line(50, "exponential", 1)),
    Case("A quarter as fast, 50 rows", {}, line(50, "exponential", 0.25)),
    Case("As fast as at first, 300 rows", {}, line(300, "exponential", 1)),
    Case("Noise grows along a log-normal x, 300 rows", {}, line(300, "lognormal", 1)),
    Case("A subject effect, 12 groups", GROUPS, visits(12, normal)),
    Case("A subject effect, 60 groups", GROUPS, visits(60, normal)),
    Case("The same, in two classes", GROUPS, visits(60, normal, k=2), 2),
]

LEVEL = GROUPS | {"random": "~ 1"}
SLOPE = GROUPS | {"random": "~ 1 + x"}
DEPENDENT = [
    Case("Normal, random intercept, 12 groups", LEVEL, visits(12, normal)),
    Case(
        "Two classes, common covariance",
        LEVEL | {"random_covariance": "common"},
        visits(60, normal, k=2),
        2,
    ),
    Case(
        "Two classes, proportional covariance",
        LEVEL | {"random_covariance": "proportional"},
        visits(60, normal, k=2, scales=(1, 0.6)),
        2,
    ),
    Case("Poisson, random intercept", LEVEL | {"family": "poisson"}, visits(60, counts)),
    Case(
        "Yes or no, random intercept", LEVEL | {"family": "binomial"}, visits(60, binary, (1.5, 0))
    ),
    Case("Serial noise", GROUPS | {"serial": "x"}, visits(60, serial, (0, 0))),
    Case("Gamma, random intercept", LEVEL | {"family": "gamma"}, visits(60, amounts)),
    Case("A lower limit, random intercept", LEVEL | {"lower_limit": 0.5}, visits(60, normal)),
    Case("Serial noise, random intercept", LEVEL | {"serial": "x"}, visits(60, serial)),
    Case(
        "Poisson, random intercept and slope",
        SLOPE | {"family": "poisson"},
        visits(60, counts, (0.7, 0.3)),
    ),
]


def coverage(case: Case, covariance: Any, sets: int) -> tuple[Floats, float]:
    """Of the intercepts and of the slopes, and the share of fits whose errors were robust."""
    held = np.zeros(2)
    robust = 0
    options = case.options | {"starts": case.k, "covariance": covariance, "threads": 1}
    for seed in range(sets):
        columns = case.draw(np.random.default_rng(seed))
        model = json.loads(wmlr.fit("y ~ x", columns, case.k, **options).to_json())
        robust += model["covariance"] == "robust"
        components = sorted(model["components"], key=lambda one: one["coefficients"][0])
        for component, truth in zip(components, LINES, strict=False):
            # An interval that is missing holds nothing.
            for term, ends in enumerate((component["uncertainty"] or {}).get("coefficients", [])):
                lower, upper = np.array([ends["lower"], ends["upper"]], dtype=float)
                held[term] += lower <= truth[term] <= upper
    return held / (sets * case.k), robust / sets


def main() -> None:
    sets = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    word = sys.argv[2] if len(sys.argv) > 2 else ""
    warnings.simplefilter("ignore")
    for title, cases, kinds in (
        ("A plain model", AS_WRITTEN, ("observed", "auto")),
        ("Dependent rows", DEPENDENT, ("auto",)),
    ):
        table(f"{title}, {sets} data sets", "Data", *(f"`{kind}`" for kind in kinds), "Robust")
        for case in (case for case in cases if word in f"{title} {case.title}"):
            found = [coverage(case, kind, sets) for kind in kinds]
            shares = (f"{100 * held[0]:.1f}, {100 * held[1]:.1f}%" for held, _ in found)
            row(case.title, *shares, f"{found[-1][1]:.0%}")


if __name__ == "__main__":
    main()
