"""For each family: how often intervals hold the truth, and the whole command beside flexmix.

usage, after `make test`: .venv/bin/python bench/families.py [coverage|speed] [DATA SETS] [MODEL...]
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
    "skewed": {"family": "skewed"},
    "lognormal": {"family": "lognormal"},
    "beta": {"family": "beta"},
    "beta-binomial": {"family": "beta-binomial", "trials": "trials", "group": "group"},
    "ordinal-probit": {"family": "ordinal-probit", "group": "group"},
    "ordinal-logit": {"family": "ordinal-logit", "group": "group"},
    "weibull, censored": {"family": "weibull"},
    "lognormal, censored": {"family": "lognormal"},
    "gamma, in two parts": {"family": "gamma", "point_mass": 0, "class_formula": "~ x"},
    "poisson, with extra zeros by row": {
        "family": "poisson",
        "zero_inflated": True,
        "group": "group",
    },
    "precisions as weights": {"weights": "precision"},
    "precisions as weights, which follow the predictor": {"weights": "trend"},
}
TRIALS = 20
THRESHOLDS = [0, 0.8, 2, 2.5]


def draw(
    name: str, eta: np.ndarray, data: dict[str, np.ndarray], random: np.random.Generator
) -> np.ndarray:
    n = len(eta)

    def shares(precision: float) -> np.ndarray:
        mean = 1 / (1 + np.exp(-eta))
        return random.beta(precision * mean, precision * (1 - mean))

    def skewed_noise() -> np.ndarray:
        """Sinh-arcsinh noise with a skew of 0.5 and a tail of 1, less its mean."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(60)
        mean = np.average(np.sinh(np.arcsinh(nodes) + 0.5), weights=weights)
        return np.sinh(np.arcsinh(random.normal(size=n)) + 0.5) - mean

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
        "skewed": lambda: eta + 0.4 * skewed_noise(),
        "lognormal": lambda: random.lognormal(eta, 0.5),
        "beta": lambda: shares(30),
        "beta-binomial": lambda: random.binomial(TRIALS, shares(10)),
        "ordinal-probit": lambda: np.digitize(random.normal(eta), THRESHOLDS),
        "ordinal-logit": lambda: np.digitize(random.logistic(eta), THRESHOLDS),
        "weibull, censored": lambda: np.exp(eta) * random.weibull(3, n),
        "lognormal, censored": lambda: random.lognormal(eta, 0.5),
        "gamma, in two parts": lambda: (
            np.exp(eta) * random.gamma(4, 1 / 4, n) * (random.logistic(data["x"] / 2) > -1)
        ),
        "poisson, with extra zeros by row": lambda: laws["zero-inflated poisson"](),
        "precisions as weights": lambda: random.normal(eta, (7.5 / data["precision"]) ** 0.5),
        "precisions as weights, which follow the predictor": lambda: random.normal(
            eta, (7.5 / data["trend"]) ** 0.5
        ),
    }
    return laws[name]().astype(float)


def coverage(sets: int, names: list[str]) -> None:
    print("| Model | Coverage of the four coefficients |\n|---|---|")
    warnings.simplefilter("ignore", wmlr.FitWarning)
    group = np.arange(1000) // 5
    for name in names:
        options = MODELS[name]
        random = np.random.default_rng(1)
        held = np.zeros(LINES.shape)
        for _ in range(sets):
            second = (random.random(len(group)) < 0.35).astype(int)
            classes = second[group] if "group" in options else second
            x = random.normal(size=len(group))
            data = {"x": x, "group": group, "trials": np.full(len(x), TRIALS)}
            data |= {"precision": 30 * np.exp(np.roll(x, 1) / 2), "trend": 30 * np.exp(x / 4)}
            data["y"] = draw(name, LINES[classes, 0] + LINES[classes, 1] * x, data, random)
            formula = "y ~ x"
            if name.endswith("censored"):
                data["end"] = random.uniform(0, 20, len(x))
                formula = "Surv(pmin(y, end), y < end) ~ x"
            fit = wmlr.fit(formula, data, k=2, starts=3, threads=1, **options).to_dict()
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
        coverage(int(sys.argv[2]) if len(sys.argv) > 2 else 1000, sys.argv[3:] or list(MODELS))
    if "speed" in parts:
        speed()
