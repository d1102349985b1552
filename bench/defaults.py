"""How often the defaults choose the true k on ordinary data. flexmix gets the same files.

usage: defaults.py PATH_TO_WMLR|flexmix [--sets N]
"""

import argparse
import itertools
import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

SIZES = [
    (60, 1),
    (60, 3),
    (60, 10),
    (100, 5),
    (300, 2),
    (300, 10),
    (1000, 5),
    (5000, 1),
    (5000, 10),
]
RESPONSES = ["continuous", "rounded", "5 points", "7 points"]
ROWS_PER_COEFFICIENT = 8  # With fewer in a class, no class is clear.


@dataclass
class Trial:
    n: int
    d: int
    k: int
    response: str
    seed: int

    def write(self, path: Path) -> np.ndarray:
        """Return each true class's least-squares line on the response as it was recorded."""
        random = np.random.default_rng([self.n, self.d, self.k, self.seed])
        x = np.column_stack([np.ones(self.n), random.normal(size=(self.n, self.d))])
        slopes = random.normal(size=self.d)
        slopes /= np.linalg.norm(slopes)
        # One line explains half the variance. Clear classes have slopes 8 noise levels apart.
        lengths = {1: [1], 2: [-4, 4], 3: [-8, 0, 8]}[self.k]
        classes = random.integers(self.k, size=self.n)
        y = np.array(lengths)[classes] * (x[:, 1:] @ slopes) + random.normal(size=self.n)
        if self.response == "rounded":
            y = np.round(y)
        elif self.response != "continuous":
            points = int(self.response[0])
            y = np.clip(np.round((points + 1) / 2 + y / y.std() * points / 4.5), 1, points)
        names = ",".join(["y"] + [f"x{column}" for column in range(1, self.d + 1)])
        np.savetxt(path, np.column_stack([y, x[:, 1:]]), "%.8g", ",", header=names, comments="")
        return np.array(
            [np.linalg.lstsq(x[classes == j], y[classes == j])[0] for j in range(self.k)]
        )


def is_right(found: list[list[float]], truth: np.ndarray) -> bool:
    """The true k, with a line nearer to each true one than a third of the way to the next."""
    if len(found) != len(truth):
        return False
    gaps = [np.linalg.norm(a - b) for a, b in itertools.combinations(truth, 2)]
    misses = [np.linalg.norm(np.array(found) - line, axis=1).min() for line in truth]
    return bool(max(misses) < min(gaps, default=np.inf) / 3)


def wmlr_lines(command: str, path: Path) -> list[list[float]]:
    arguments = [command, "fit", str(path), "--formula", "y ~ .", "-k", "1..4", "--json", "-q"]
    arguments += ["--shape", "plain"]
    model = json.loads(subprocess.run(arguments, capture_output=True, check=True).stdout)
    return [component["coefficients"] for component in model["components"]]


def flexmix_lines(paths: list[Path]) -> list[list[list[float]]]:
    script = Path(__file__).with_suffix(".R")
    run = subprocess.run(["Rscript", script, *paths], capture_output=True, check=True, text=True)
    return [json.loads(line) for line in run.stdout.splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool")
    parser.add_argument("--sets", type=int, default=3, help="for each size")
    arguments = parser.parse_args()
    print("| True k | Response | Data sets | Right | Misses, as n, d: the k chosen |")
    print("|---|---|---|---|---|")
    for k, response in itertools.product([1, 2, 3], RESPONSES):
        trials = [
            Trial(n, d, k, response, seed)
            for (n, d), seed in itertools.product(SIZES, range(arguments.sets))
            if k == 1 or n >= ROWS_PER_COEFFICIENT * k * (d + 1)
        ]
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{number}.csv") for number in range(len(trials))]
            truths = [trial.write(path) for trial, path in zip(trials, paths, strict=True)]
            if arguments.tool == "flexmix":
                fits = flexmix_lines(paths)
            else:
                fits = [wmlr_lines(arguments.tool, path) for path in paths]
        misses = [
            f"{trial.n}, {trial.d}: {len(found)}"
            for trial, found, truth in zip(trials, fits, truths, strict=True)
            if not is_right(found, truth)
        ]
        cells = [k, response, len(trials), len(trials) - len(misses), "; ".join(misses)]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
