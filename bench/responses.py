"""Coverage, the check's level and the choice of k with several responses: docs/responses.md.

usage: .venv/bin/python bench/responses.py [--sets N] [--checked N] [--chosen N]

For coverage and the check, each fit starts from that of a large set, to fix the classes' order.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

import wmlr

Columns = dict[str, NDArray[np.float64]]
CHANCES = np.array([[0.8, 0.75, 0.85, 0.7, 0.8, 0.3], [0.2, 0.3, 0.25, 0.15, 0.35, 0.7]])


@dataclass(frozen=True)
class Design:
    name: str
    people: int
    draw: Callable[[np.random.Generator, int], Columns]
    model: dict[str, Any]
    truth: dict[tuple[str, str], tuple[float, float]]  # By kind and term, in each class.


def with_gaps(rng: np.random.Generator, values: NDArray[Any], share: float) -> NDArray[np.float64]:
    return np.where(rng.random(len(values)) < share, np.nan, values)


def items(rng: np.random.Generator, people: int) -> Columns:
    answers = rng.random((people, 6)) < CHANCES[(rng.random(people) < 0.35).astype(int)]
    return {f"i{item}": with_gaps(rng, answers[:, item], 0.1) for item in range(6)}


def visits(rng: np.random.Generator, people: int, each: int = 1) -> Columns:
    c = rng.normal(size=people)
    second = rng.random(people) < special.expit(-0.7 + 0.8 * c)
    once = 1.5 * second + rng.normal(size=people)
    second, x = second.repeat(each), rng.normal(size=people * each)
    y = x + second * (2 - 1.5 * x) + (1 - 0.3 * second) * rng.normal(size=len(x))
    counts = rng.poisson(np.exp(0.5 + 0.3 * x + 0.8 * second))
    of_people = {"c": c, "once": once, "id": np.arange(people, dtype=float)}
    columns = {name: values.repeat(each) for name, values in of_people.items()}
    return columns | {"x": x, "y": with_gaps(rng, y, 0.15), "n": with_gaps(rng, counts, 0.15)}


def survey(rng: np.random.Generator, people: int) -> Columns:
    """Those with a high y are three times as likely to be asked."""
    everyone = visits(rng, 2 * people)
    weights = np.where(everyone["y"] > 1, 1.0, 3.0)
    asked = rng.random(2 * people) < 1 / weights
    return {name: values[asked] for name, values in (everyone | {"w": weights}).items()}


LINES = {
    ("coefficient", "y~(Intercept)"): (0, 2.0),
    ("coefficient", "y~x"): (1, -0.5),
    ("sigma", "y~(sigma)"): (1, 0.7),
    ("coefficient", "n~(Intercept)"): (0.5, 1.3),
    ("coefficient", "n~x"): (0.3, 0.3),
    ("class", "(Intercept)"): (0, -0.7),
    ("class", "c"): (0, 0.8),
}
TWO = {"formula": ["y ~ x", "n ~ x"], "family": ["normal", "poisson"], "class_formula": "~ c"}
DESIGNS = [
    Design(
        "Six binary items, 500 people",
        500,
        items,
        {"formula": [f"i{item} ~ 1" for item in range(6)], "family": "binomial"},
        {("coefficient", f"i{i}~(Intercept)"): special.logit(CHANCES[:, i]) for i in range(6)}
        | {("weight", "(weight)"): (0.65, 0.35)},
    ),
    Design("A normal line and a Poisson curve, 500 people", 500, visits, TWO, LINES),
    Design(
        "The same in a survey of about 550", 500, survey, TWO | {"sampling_weights": "w"}, LINES
    ),
    Design(
        "The same at 3 visits of 200 people, with a response of the group",
        200,
        lambda rng, people: visits(rng, people, 3),
        TWO
        | {
            "formula": ["y ~ x", "n ~ x", "once ~ 1"],
            "family": ["normal", "poisson", "normal"],
            "group": "id",
            "per_group": "once",
        },
        LINES
        | {("coefficient", "once~(Intercept)"): (0, 1.5), ("sigma", "once~(sigma)"): (1, 1.0)},
    ),
]


def covered(design: Design, model: wmlr.Model) -> list[bool]:
    table = model.table().to_dict()
    rows = zip(
        *(table[key] for key in ("component", "kind", "term", "lower", "upper")), strict=True
    )
    return [
        lower <= design.truth[kind, term][int(component) - 1] <= upper
        for component, kind, term, lower, upper in rows
        if (kind, term) in design.truth
    ]


def measure(design: Design, sets: int, checked: int, chosen: int) -> str:
    rng = np.random.default_rng(1)
    start = wmlr.fit(data=design.draw(rng, 10 * design.people), k=2, starts=4, **design.model)
    hits, own, new, right = [], [], [], []
    for number in range(sets):
        data = design.draw(rng, design.people)
        model = wmlr.fit(data=data, start=start, threads=1, **design.model)
        hits.append(covered(design, model))
        if number < checked:
            own.append(wmlr.check(model, data, threads=1).p_value < 0.05)
            new.append(wmlr.check(model, design.draw(rng, design.people), threads=1).p_value < 0.05)
        if number < chosen:
            right.append(wmlr.fit(data=data, threads=1, **design.model).k == 2)
    each = 100 * np.mean(hits, axis=0)
    return (
        f"| {design.name} | {each.mean():.1f}% | {each.min():.1f} to {each.max():.1f}% "
        f"| {sum(own)} and {sum(new)} of {checked} | {sum(right)} of {chosen} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=500)
    parser.add_argument("--checked", type=int, default=150)
    parser.add_argument("--chosen", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", wmlr.FitWarning)
    for design in DESIGNS:
        print(measure(design, arguments.sets, arguments.checked, arguments.chosen), flush=True)


if __name__ == "__main__":
    main()
