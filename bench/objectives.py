"""The Wasserstein objective against the likelihood, on data with a known truth.

usage: objectives.py COMMAND [DATA_SETS] [PART]...

The true distances and their direct minimum are worked out here, apart from the library.
"""

import itertools
import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special
from tables import row, table

Floats = NDArray[np.float64]
Law = Callable[[Floats], Floats]

ROWS = 10_000
SCORES = np.linspace(-4.5, 4.5, 601)  # The normal scores at which quantiles are compared.


@dataclass
class Mixture:
    lines: Floats  # Classes by terms, with the intercept first.
    sigmas: Floats
    weights: Floats

    @classmethod
    def of(cls, model: dict[str, Any]) -> "Mixture":
        keys = ("coefficients", "sigma", "weight")
        return cls(*(np.array([each[key] for each in model["components"]]) for key in keys))

    @classmethod
    def unpacked(cls, values: Floats) -> "Mixture":
        table = values.reshape(2, -1)
        return cls(table[:, :-2], np.exp(table[:, -2]), special.softmax(table[:, -1]))

    def packed(self) -> Floats:
        return np.column_stack([self.lines, np.log(self.sigmas), np.log(self.weights)]).ravel()

    def quantiles(self, x: Floats, law: Law = special.ndtr, reach: float = 5) -> Floats:
        means = x @ self.lines.T
        steps = np.sinh(np.linspace(-1, 1, int(12 * reach**0.8)) * np.arcsinh(reach / 3)) * 3
        y = np.sort((means[:, :, None] + self.sigmas[:, None] * steps).reshape(len(x), -1))
        below = self.weights @ law((y[:, None, :] - means[:, :, None]) / self.sigmas[:, None])
        scores = special.ndtri(np.clip(below, 1e-15, 1 - 1e-15))
        return np.array([np.interp(SCORES, *row) for row in zip(scores, y, strict=True)])


@dataclass
class Noise:
    draw: Callable[[np.random.Generator, int], Floats]
    law: Law
    reach: float


NORMAL = Noise(lambda random, n: random.normal(size=n), special.ndtr, 5)
OUTLIERS = Noise(
    lambda random, n: random.normal(size=n) * np.where(random.random(n) < 0.05, 10, 1),
    lambda z: 0.95 * special.ndtr(z) + 0.05 * special.ndtr(z / 10),
    50,
)
HEAVY = Noise(lambda random, n: random.standard_t(3, n), lambda z: special.stdtr(3, z), 80)


class Trial:
    """A truth with lines of norm 5, noise of scale 1 and x ~ N(0, I), and a file of its rows."""

    def __init__(self, folder: Path, seed: int, k: int, d: int, noise: Noise, n: int = ROWS):
        self.random = random = np.random.default_rng([seed, k, d])
        lines = random.normal(size=(k, d + 1))
        lines *= 5 / np.linalg.norm(lines, axis=1, keepdims=True)
        self.truth = Mixture(lines, np.ones(k), random.dirichlet(np.full(k, 10)))
        x = np.column_stack([np.ones(n), random.normal(size=(n, d))])
        y = (x * lines[random.choice(k, n, p=self.truth.weights)]).sum(1) + noise.draw(random, n)
        self.file = folder / "rows.csv"
        header = ",".join(["y", *(f"x{column}" for column in range(d))])
        np.savetxt(self.file, np.column_stack([y, x[:, 1:]]), "%.6f", ",", "\n", header, "", "")
        if d <= 2:  # The trapezoid rule over x.
            step = 0.25 if d == 1 else 0.7
            grid = np.array(list(itertools.product(np.arange(-3.5, 3.51, step), repeat=d)))
            grid = grid[(grid**2).sum(1) <= 3.6**2]
            self.nodes = np.column_stack([np.ones(len(grid)), grid])
            mass = np.exp(-((grid**2).sum(1)[:, None] + SCORES**2) / 2)
            self.mass = mass / mass.sum()
            self.target = self.truth.quantiles(self.nodes, noise.law, noise.reach)

    def fit(self, k: int, *flags: str) -> dict[str, Any]:
        arguments = ["fit", str(self.file), "--formula", "y ~ .", "-k", str(k), "--threads", "1"]
        model: dict[str, Any] = json.loads(run(*arguments, "--json", *flags))
        return model

    def both(self, k: int) -> list[dict[str, Any]]:
        return [self.fit(k, "--objective", name) for name in ("likelihood", "wasserstein")]

    def check(self, model: dict[str, Any]) -> float:
        saved = self.file.with_name("model.json")
        saved.write_text(json.dumps(model))
        printed = run("check", str(saved), str(self.file), "--threads", "1", "--json")
        return float(json.loads(printed)["distance"])

    def distance(self, model: Mixture) -> float:
        return float(np.sqrt((self.mass * (self.target - model.quantiles(self.nodes)) ** 2).sum()))

    def error(self, model: Mixture) -> float:
        orders = itertools.permutations(range(len(model.lines)))
        gap = min(np.linalg.norm(model.lines[list(order)] - self.truth.lines) for order in orders)
        return float(gap / np.linalg.norm(self.truth.lines))

    def least_distance(self, fits: list[Mixture]) -> float:
        """Over two classes, from the fits and from each way to part the true classes in two."""
        truth = self.truth
        starts = list(fits)
        for sides in list(itertools.product([0, 1], repeat=len(truth.lines) - 1))[1:]:
            shares = np.eye(2)[[0, *sides]].T * truth.weights
            lines = shares @ truth.lines / shares.sum(1, keepdims=True)
            starts.append(Mixture(lines, np.full(2, 1.5), shares.sum(1)))

        def descend(start: Floats, iterations: int) -> Any:
            options = {"maxiter": iterations, "eps": 1e-4, "ftol": 1e-5}
            return optimize.minimize(
                lambda values: self.distance(Mixture.unpacked(values)),
                start,
                method="L-BFGS-B",
                options=options,
            )

        ends = sorted((descend(start.packed(), 8) for start in starts), key=lambda end: end.fun)
        return float(min(descend(end.x, 60).fun for end in ends[:3]))


def run(*arguments: str) -> str:
    command = [sys.argv[1], *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def too_few_classes(folder: Path, sets: int) -> None:
    headings = ("Direct minimum", "Likelihood / that", "Wasserstein / that", "Reported", "True")
    table("Two classes fitted to more", "Classes", "d", *headings, "Check / true")
    for seed in range(sets):
        k, d = 3 + seed % 2, 1 + seed // 2 % 2
        trial = Trial(folder, seed, k, d, NORMAL)
        models = trial.both(2)
        fits = [Mixture.of(model) for model in models]
        least = trial.least_distance(fits)
        ratios = [f"{trial.distance(fit) / least:.3f}" for fit in fits]
        reported = "{estimate:.3f} (at least {lower:.3f})".format(**models[1]["distance"])
        checked = f"{trial.check(models[0]) / trial.distance(fits[0]):.2f}"
        row(k, d, f"{least:.3f}", *ratios, reported, f"{trial.distance(fits[1]):.3f}", checked)


def right_k(folder: Path, sets: int) -> None:
    table("The right k: likelihood / Wasserstein", "Noise", "Error, %", "Ratio", "True distance")
    for name, noise in (("Normal", NORMAL), ("5% outliers", OUTLIERS), ("t₃", HEAVY)):
        errors, distances = [], []
        for seed in range(sets if noise is NORMAL else sets // 2):
            k = 2 + seed % 2
            trial = Trial(folder, seed, k, 2, noise)
            fits = [Mixture.of(model) for model in trial.both(k)]
            errors.append([100 * trial.error(fit) for fit in fits])
            distances.append([trial.distance(fit) for fit in fits])
        ratios = np.divide(*np.transpose(errors)[::-1])
        row(
            name,
            "{:.2f} / {:.2f}".format(*np.median(errors, axis=0)),
            f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})",
            "{:.3f} / {:.3f}".format(*np.median(distances, axis=0)),
        )


def timed(work: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    result = work(*arguments)
    return result, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def cost(folder: Path, sets: int) -> None:
    headings = ("CPU seconds", "Ratio", "Rounds", "A check's seconds")
    table("100,000 rows by 32, k = 3: likelihood / Wasserstein", *headings)
    for seed in range(max(1, sets // 3)):
        trial = Trial(folder, seed, 3, 32, NORMAL, 100_000)
        run("convert", str(trial.file), "-o", str(folder / "rows.wmlr"))
        trial.file = folder / "rows.wmlr"
        likeliest, first = timed(trial.fit, 3)
        nearest, second = timed(trial.fit, 3, "--objective", "wasserstein")
        rounds = " / ".join(str(each["communication"]["rounds"]) for each in (likeliest, nearest))
        checking = timed(trial.check, likeliest)[1]
        row(f"{first:.2f} / {second:.2f}", f"{second / first:.1f}", rounds, f"{checking:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (too_few_classes, right_k, cost):
            if part.__name__ in sys.argv[3:] or not sys.argv[3:]:
                part(Path(scratch), int(sys.argv[2]) if sys.argv[2:] else 10)
