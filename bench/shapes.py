"""How often the default fit tells classes from the shape of one population.

usage: shapes.py PATH_TO_WMLR|flexmix [--sizes N...] [--only NAME...] [--verbose]

Each entry of --sizes is one data set, so repeat a size for more.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROWS_IN_GROUP = 5
SIZES = [300, 300, 300, 1000, 1000, 5000, 20000]


@dataclass
class Rows:
    """Two predictors, and the line of each row's class."""

    random: np.random.Generator
    x: np.ndarray
    z: np.ndarray
    line: np.ndarray

    def noise(self) -> np.ndarray:
        return self.random.normal(size=len(self.x))

    def of_each_group(self) -> np.ndarray:
        return self.noise()[np.arange(len(self.x)) // ROWS_IN_GROUP]


def count(rows: Rows, mean: np.ndarray, theta: float) -> np.ndarray:
    return rows.random.poisson(mean * rows.random.gamma(theta, 1 / theta, len(mean)))


def chance(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))


def share(rows: Rows) -> np.ndarray:
    mean = chance(rows.line / 2)
    return rows.random.beta(12 * mean, 12 * (1 - mean))


SHAPES: dict[str, Callable[[Rows], np.ndarray]] = {
    "normal noise": lambda r: r.line + r.noise(),
    "gamma noise": lambda r: r.line + r.random.gamma(2, 0.7, len(r.x)),
    "exponential noise": lambda r: r.line + r.random.exponential(1, len(r.x)),
    "t noise, 3 df": lambda r: r.line + 0.7 * r.random.standard_t(3, len(r.x)),
    "uniform noise": lambda r: r.line + r.random.uniform(-1.7, 1.7, len(r.x)),
    "log-normal y": lambda r: np.exp(1 + (r.line + r.noise()) / 2),
    "gamma y": lambda r: np.exp(1 + r.line / 2) * r.random.gamma(4, 0.25, len(r.x)),
    "funnel": lambda r: r.line + np.exp(0.5 * r.x) * r.noise(),
    "straight funnel": lambda r: r.line + (0.1 + 1.6 * r.z) * r.noise(),
    "bend": lambda r: r.line + 0.7 * r.x**2 + r.noise(),
    "sine": lambda r: r.line + 2 * np.sin(2 * r.x) + r.noise(),
    "ceiling": lambda r: np.minimum(r.line + r.noise(), 1.7),
    "floor and skew": lambda r: np.maximum(r.line + r.random.gamma(3, 0.6, len(r.x)), 0),
    "even levels": lambda r: np.clip(np.round(3 + (r.line + r.noise()) * 0.7), 1, 5),
    "uneven levels": lambda r: np.array([0, 1, 2, 5, 10, 25])[
        np.digitize(r.line + r.noise(), [-2, -0.3, 0.2, 1.5, 3])
    ],
    "Poisson count": lambda r: r.random.poisson(np.exp(1.5 + r.line / 3)),
    "overdispersed count": lambda r: count(r, np.exp(2 + r.line / 2), 3),
    "extra zeros": lambda r: r.random.poisson(np.exp(2 + r.line / 3)) * (r.noise() > -0.6),
    "overdispersed proportion": lambda r: r.random.binomial(30, share(r)),
    "share": share,
    "test score": lambda r: r.random.binomial(40, chance(0.5 + (r.line + r.noise()) / 2)),
    "score with unknown ends": lambda r: 17.3 + 61 * chance(0.5 + (r.line + r.noise()) / 2),
    "random intercept": lambda r: r.line + r.of_each_group() + r.noise(),
    "random slope": lambda r: r.line + r.of_each_group() + r.of_each_group() * r.x / 2 + r.noise(),
}

# The intercepts and slopes in x of each class, and their shares.
Lines = tuple[list[tuple[float, float]], list[float]]
ONE: Lines = ([(0, 1)], [1])
TWO: Lines = ([(1, 2), (-1, -2)], [0.6, 0.4])
REAL_CLASSES: dict[str, Lines] = {
    "crossing lines": ([(0, 1.5), (0, -1.5)], [0.5, 0.5]),
    "parallel lines 4 sigma apart": ([(0, 1), (4, 1)], [0.5, 0.5]),
    "the same, 3 to 1": ([(0, 1), (4, 1)], [0.75, 0.25]),
    "three lines": ([(0, 3), (3, 0), (-2, -3)], [0.5, 0.3, 0.2]),
    "five parallel lines": ([(6 * j, 1) for j in range(5)], [0.2] * 5),
    "a class of 0.1%, or 10 rows": ([(0, 1), (12, -3)], [0.999, 0.001]),
}


def write(path: Path, shape: str, lines: Lines, n: int, seed: int) -> None:
    random = np.random.default_rng([n, seed, *shape.encode(), len(lines[1])])
    shares = np.maximum(lines[1], 10 / n)
    size = ROWS_IN_GROUP if shape.startswith("random") else 1
    ends = np.cumsum(shares) / shares.sum() * (n // size)
    classes = np.repeat(np.searchsorted(ends, random.permutation(n // size), "right"), size)
    x, z = random.normal(size=n), random.uniform(size=n)
    intercept, slope = np.array(lines[0])[classes].T
    y = SHAPES[shape](Rows(random, x, z, intercept + slope * x + z - 0.5))
    table = np.column_stack([y, x, z, np.arange(n) // ROWS_IN_GROUP, np.full(n, 30)])
    np.savetxt(path, table, "%.8g", ",", header="y,x,z,id,trials", comments="")


def fit(tool: str, path: Path, shape: str) -> tuple[int, str]:
    """The chosen k, and the options of the chosen shape."""
    if tool == "flexmix":
        command = ["Rscript", str(Path(__file__).with_suffix(".R")), str(path), shape]
        return int(subprocess.run(command, capture_output=True, check=True).stdout), ""
    command = [tool, "fit", str(path), "--formula", "y ~ x + z", "--json", "--threads", "1"]
    command += ["--group", "id"] if shape.startswith("random") else []
    command += ["--family", "binomial", "--trials", "trials"] if "proportion" in shape else []
    model = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return model["k"], " ".join(
        f"{each['name']}={each['value']}" for each in model["shape"]["added"]
    )


def successes(arguments: argparse.Namespace, shape: str, lines: Lines) -> list[bool]:
    found = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        for seed, n in enumerate(arguments.sizes, arguments.first_seed):
            write(path, shape, lines, n, seed)
            began = time.perf_counter()
            k, options = fit(arguments.tool, path, shape)
            found.append(k == len(lines[1]))
            if arguments.verbose:
                seconds = time.perf_counter() - began
                mark = "" if found[-1] else "WRONG"
                print(f"  {shape}, n={n} seed={seed}: k={k} {options} {seconds:.1f}s {mark}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("tool")
    parser.add_argument("--first-seed", type=int, default=11)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("--only", nargs="+", default=[*SHAPES, *REAL_CLASSES])
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    everything: list[bool] = []

    def cell(shape: str, lines: Lines) -> str:
        found = successes(arguments, shape, lines)
        everything.extend(found)
        return f"{sum(found)} of {len(found)}"

    print("| Shape | One population | Two classes |\n|---|---|---|")
    for shape in filter(arguments.only.__contains__, SHAPES):
        print(f"| {shape} | {cell(shape, ONE)} | {cell(shape, TWO)} |", flush=True)
    print("\n| Real classes, with normal noise | The true k |\n|---|---|")
    for name in filter(arguments.only.__contains__, REAL_CLASSES):
        print(f"| {name} | {cell('normal noise', REAL_CLASSES[name])} |", flush=True)
    print(f"\nIn all: {sum(everything)} of {len(everything)}")


if __name__ == "__main__":
    main()
