"""For each family: how often intervals hold the truth, and the whole command beside flexmix.

usage, after `make test`: .venv/bin/python bench/families.py [coverage|speed] [DATA SETS]
"""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import wmlr

ROOT = Path(__file__).parents[1]
LINES = np.array([[2.0, 0.5], [0.0, -0.5]])
MODELS = {
    "poisson": {"family": "poisson"},
    "binomial": {"family": "binomial", "trials": "trials"},
    "negative-binomial": {"family": "negative-binomial", "group": "group"},
    "t": {"family": "t"},
    "zero-inflated poisson": {"family": "poisson", "point_mass": 0},
    "random intercept": {"group": "group", "random": "~ 1"},
    "gamma": {"family": "gamma"},
    "normal, with an upper limit": {"upper_limit": 2.5},
    "a rating of 7 levels, in groups": {"group": "group"},
    "normal, with a formula for the noise": {"sigma_formula": "~ x"},
    "precisions as weights": {"weights": "precision"},
    "precisions as weights, which follow the predictor": {"weights": "trend"},
}
TRIALS = 20


def draw(
    name: str, eta: np.ndarray, data: dict[str, np.ndarray], random: np.random.Generator
) -> np.ndarray:
    n = len(eta)
    laws = {
        "poisson": lambda: random.poisson(np.exp(eta)),
        "binomial": lambda: random.binomial(TRIALS, 1 / (1 + np.exp(-eta))),
        "negative-binomial": lambda: random.poisson(np.exp(eta) * random.gamma(3, 1 / 3, n)),
        "t": lambda: eta + 0.5 * random.standard_t(4, n),
        "zero-inflated poisson": lambda: random.poisson(np.exp(eta)) * (random.random(n) > 0.25),
        "random intercept": lambda: (
            eta + 0.5 * (random.normal(size=n)[data["group"]] + random.normal(size=n))
        ),
        "gamma": lambda: np.exp(eta) * random.gamma(4, 1 / 4, n),
        "normal, with an upper limit": lambda: random.normal(eta, 0.5),
        "a rating of 7 levels, in groups": lambda: random.normal(eta, 0.8).round().clip(-2, 4),
        "normal, with a formula for the noise": lambda: random.normal(
            eta, 0.5 * np.exp(0.3 * data["x"])
        ),
        "precisions as weights": lambda: random.normal(eta, (7.5 / data["precision"]) ** 0.5),
        "precisions as weights, which follow the predictor": lambda: random.normal(
            eta, (7.5 / data["trend"]) ** 0.5
        ),
    }
    return laws[name]().astype(float)


def coverage(sets: int) -> None:
    print("| Model | Coverage of the four coefficients |\n|---|---|")
    warnings.simplefilter("ignore", wmlr.FitWarning)
    group = np.arange(1000) // 5
    for name, options in MODELS.items():
        random = np.random.default_rng(1)
        held = np.zeros(LINES.shape)
        for _ in range(sets):
            second = (random.random(len(group)) < 0.35).astype(int)
            classes = second[group] if "group" in options else second
            x = random.normal(size=len(group))
            data = {"x": x, "group": group, "trials": np.full(len(x), TRIALS)}
            data |= {"precision": 30 * np.exp(np.roll(x, 1) / 2), "trend": 30 * np.exp(x / 4)}
            data["y"] = draw(name, LINES[classes, 0] + LINES[classes, 1] * x, data, random)
            fit = wmlr.fit("y ~ x", data, starts=3, threads=1, **options).to_dict()
            for j, part in enumerate(
                sorted(fit["components"][:2], key=lambda part: -part["coefficients"][0])
            ):
                for term, spread in enumerate(part["uncertainty"]["coefficients"]):
                    held[j, term] += spread["lower"] <= LINES[j, term] <= spread["upper"]
        print(
            f"| {name} | {100 * held.min() / sets:.1f} to {100 * held.max() / sets:.1f}% |",
            flush=True,
        )


FLEXMIX = """
suppressMessages(library(flexmix))
words <- commandArgs(TRUE); rows <- read.csv(words[1]); set.seed(1)
response <- if (words[2] == "poisson") quote(y) else quote(cbind(y, trials - y))
formula <- reformulate(grep("^x", names(rows), value = TRUE), response)
seconds <- system.time(fit <- flexmix(formula, rows, k = 3, model = FLXMRglm(family = words[2])))
cat(seconds[["elapsed"]], fit@logLik)
"""


def speed() -> None:
    print("| Family | wmlr, s | flexmix, s | Ratio | Log-likelihoods |\n|---|---|---|---|---|")
    n, d = 100_000, 16
    for name in ("poisson", "binomial"):
        random = np.random.default_rng(1)
        x = random.normal(size=(n, d)).round(4)
        eta = 1 + np.sum(x * random.normal(size=(3, d))[random.integers(3, size=n)], axis=1) / 4
        y = draw(name, eta, {}, random)
        names = ["y", "trials", *(f"x{column}" for column in range(d))]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "rows.csv")
            cells = np.column_stack([y, np.full(n, TRIALS), x])
            np.savetxt(path, cells, "%.10g", ",", header=",".join(names), comments="")
            model = Path(folder, "model.json")
            command = [ROOT / "build/wmlr", "fit", path, "--formula", "y ~ . - trials", "-k", "3"]
            command += [word for key, value in MODELS[name].items() for word in (f"--{key}", value)]
            times = []
            for _ in range(5):
                began = time.perf_counter()
                subprocess.run([*command, "-o", model], capture_output=True, check=True)
                times.append(time.perf_counter() - began)
            found = wmlr.load(model).log_likelihood
            rival = subprocess.check_output(["Rscript", "-e", FLEXMIX, path, name], text=True)
        theirs, reached = map(float, rival.split())
        ours = float(np.median(times))
        print(
            f"| {name} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.0f} "
            f"| {found:.1f}, {reached:.1f} |"
        )


if __name__ == "__main__":
    parts = sys.argv[1:2] or ["coverage", "speed"]
    if "coverage" in parts:
        coverage(int(sys.argv[2]) if len(sys.argv) > 2 else 1000)
    if "speed" in parts:
        speed()
