"""wmlr from Python beside the fastest rivals, and each family at ten times the rows.

usage, after `make test` and `pip install glum jax`:
    .venv/bin/python bench/peers.py [line|single|references|mixtures|effects|growth]...

All data is in memory. Each time is the median of three runs, after one that is not counted.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from families import MODELS, ROOT, TRIALS, draw
from tables import row, table

import wmlr

ROWS = 100_000
GROUP_ROWS = 5
OPTIONS: dict[str, dict[str, Any]] = {
    **{name: options for name, options in MODELS.items() if "weights" not in options},
    "normal, with a formula for the noise": {"sigma_formula": "~ x0"},
    "gamma, in two parts": {"family": "gamma", "point_mass": 0, "class_formula": "~ x0"},
    "flat": {"family": "flat"},
    "poisson, with a random intercept": {"family": "poisson", "group": "group", "random": "~ 1"},
    "serial noise": {"group": "group", "serial": "visit"},
}


def simulated(name: str, n: int, d: int, k: int) -> dict[str, np.ndarray]:
    random = np.random.default_rng(1)
    x = random.normal(size=(d, n))
    group = np.arange(n) // GROUP_ROWS
    classes = random.integers(k, size=n)
    if "group" in OPTIONS.get(name, {}):
        classes = classes[group]
    eta = 1 + (random.normal(size=(k, d)) @ x)[classes, np.arange(n)] / np.sqrt(d)
    data = {"group": group, "trials": np.full(n, TRIALS), "visit": np.arange(n) % GROUP_ROWS}
    laws = {
        "normal": lambda: 5 * eta + random.normal(size=n),
        "logistic": lambda: 1.0 * (random.logistic(size=n) < eta),
        "flat": lambda: eta + random.uniform(-0.8, 0.8, n),
        "poisson, with a random intercept": lambda: random.poisson(
            np.exp(eta + 0.5 * random.normal(size=n)[group])
        ),
        "serial noise": lambda: eta + np.convolve(random.normal(size=n), [0.3, 0.3, 0.2], "same"),
        "a gamma mixture": lambda: random.gamma(200, 1 / 200, n) / (8 + eta),
    }
    y = laws[name]() if name in laws else draw(name, eta, {**data, "x": x[0]}, random)
    if name == "beta":  # A draw may round to 0 or 1.
        y = y.clip(1e-12, 1 - 1e-12)
    if "censored" in name:
        end = random.exponential(10, n)
        y, data["event"] = np.minimum(y, end), 1.0 * (y < end)
    return {"y": y, **data, **{f"x{index}": column for index, column in enumerate(x)}}


def predictors(data: dict[str, np.ndarray]) -> np.ndarray:
    return np.column_stack([column for name, column in data.items() if name.startswith("x")])


def ours(data: dict[str, np.ndarray], **options: Any) -> wmlr.Model:
    terms = " + ".join(name for name in data if name.startswith("x"))
    return wmlr.fit(f"{'Surv(y, event)' if 'event' in data else 'y'} ~ {terms}", data, **options)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    result, times = work(), []
    for _ in range(3):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return float(np.median(times)), result


def line() -> None:
    """NumPy's normal equations have no intercept, check or statistic, and are the least work."""
    from sklearn.linear_model import LinearRegression, Ridge

    table(
        "One normal line, without standard errors, in seconds",
        *("Size", "wmlr", "LinearRegression", "Ridge by Cholesky", "lstsq", "Normal equations"),
    )
    for n, d in ((ROWS, 32), (10_000, 2000)):
        data = simulated("normal", n, d, 1)
        x, y = np.asfortranarray(predictors(data)), data["y"]
        fits = (
            partial(ours, data, k=1, covariance="none"),
            partial(LinearRegression().fit, x, y),
            partial(Ridge(alpha=0, solver="cholesky").fit, x, y),
            partial(np.linalg.lstsq, x, y),
            lambda x=x, y=y: np.linalg.solve(x.T @ x, x.T @ y),
        )
        row(f"{n:,} by {d:,}", *(timed(fit)[0] for fit in fits))


def in_r(name: str, data: dict[str, np.ndarray], path: Path) -> list[float]:
    cells = np.column_stack(list(data.values()))
    np.savetxt(path, cells, "%.10g", delimiter=",", header=",".join(data), comments="")
    command = ["Rscript", str(Path(__file__).with_name("references.R")), str(path), name]
    return [float(word) for word in subprocess.check_output(command, text=True).split()]


def references() -> None:
    """On one thread, with standard errors. The mixture's time is that of the whole command."""
    table(
        "Against R, on 100,000 rows with 8 predictors",
        *("Model", "wmlr, s", "R, s", "Times as fast", "R's shortfall in log-likelihood"),
    )
    names = ["weibull, censored", "lognormal, censored", "normal, with an upper limit"]
    names += ["ordinal-logit", "ordinal-probit", "gamma", "poisson, with a random intercept"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        for name in names:
            data, options = simulated(name, ROWS, 8, 1), dict(OPTIONS[name])
            if "random" not in options:
                options.pop("group", None)
            seconds, model = timed(partial(ours, data, k=1, threads=1, **options))
            theirs, reached = in_r(name, data, path)
            row(name, seconds, theirs, theirs / seconds, f"{model.log_likelihood - reached:.2f}")
        theirs, reached = in_r("a gamma mixture", simulated("a gamma mixture", ROWS, 8, 2), path)
        terms = " + ".join(f"x{index}" for index in range(8))
        command = [ROOT / "build/wmlr", "fit", path, "--formula", f"y ~ {terms}"]
        command += ["-k", "2", "--family", "gamma", "--threads", "1", "--json"]
        seconds, text = timed(partial(subprocess.check_output, command))
        shortfall = f"{json.loads(text)['log_likelihood'] - reached:.2f}"
        row(
            "A gamma mixture, against one start of flexmix",
            seconds,
            theirs,
            theirs / seconds,
            shortfall,
        )


def single() -> None:
    """Each rival has its best solver. glum is told a negative binomial's dispersion."""
    from glum import GeneralizedLinearRegressor
    from sklearn.linear_model import LogisticRegression, PoissonRegressor

    solvers = ("lbfgs", "newton-cholesky")
    cases = {
        "poisson": ("poisson", "poisson", [PoissonRegressor(alpha=0, solver=s) for s in solvers]),
        "logistic": (
            "binomial",
            "binomial",
            [LogisticRegression(C=np.inf, solver=solver) for solver in solvers],
        ),
        "negative-binomial": ("negative-binomial", f"negative.binomial ({1 / 3})", []),
    }
    table(
        "k = 1 at 100,000 by 32, without standard errors, in seconds",
        *("Family", "wmlr", "glum", "scikit-learn", "Largest difference in a slope"),
    )
    for name, (family, in_glum, in_sklearn) in cases.items():
        data = simulated(name, ROWS, 32, 1)
        x, y = np.asfortranarray(predictors(data)), data["y"]
        seconds, model = timed(partial(ours, data, k=1, family=family, covariance="none"))
        in_glum = [
            GeneralizedLinearRegressor(family=in_glum, alpha=0, solver=solver)
            for solver in ("irls-ls", "lbfgs")
        ]
        best = [
            min((timed(partial(each.fit, x, y)) for each in rivals), key=lambda run: run[0])
            for rivals in (in_glum, in_sklearn)
            if rivals
        ]
        gap = max(np.abs(fit.coef_ - model.coefficients[0, 1:]).max() for _, fit in best)
        row(name, seconds, *[*(run[0] for run in best), ""][:2], f"{gap:.0e}")


def mixtures() -> None:
    import jax_em

    table(
        "k = 3 at 100,000 by 32, in seconds",
        *("Family", "wmlr, one start", "wmlr, default", "JAX EM", "JAX's shortfall"),
    )
    for family in ("normal", "poisson"):
        data = simulated(family, ROWS, 32, 3)
        x = jax_em.jnp.asarray(np.column_stack([np.ones(ROWS), predictors(data)]))
        start = np.random.default_rng(1).dirichlet(np.ones(3), ROWS).T.copy()
        climb = partial(jax_em.fit, x, data["y"], start, family)
        theirs, reached = timed(lambda climb=climb: float(climb()))
        one, _ = timed(partial(ours, data, k=3, family=family, starts=1, covariance="none"))
        default, model = timed(partial(ours, data, k=3, family=family))
        row(family, one, default, theirs, f"{model.log_likelihood - reached:.2f}")


LMM = """
suppressMessages(library(flexmix))
rows <- read.csv(commandArgs(TRUE)); set.seed(1)
seconds <- system.time(fit <- flexmix(y ~ x0 + x1 | group, rows, k = 2,
  model = FLXMRlmm(random = ~ 1, varFix = c(Random = FALSE, Residual = FALSE))))
cat(seconds[["elapsed"]], fit@logLik)
"""


def effects() -> None:
    table(
        "A random intercept, k = 2, 500 groups of 5 rows, in seconds",
        *("wmlr, default", "FLXMRlmm, one call", "Its shortfall"),
    )
    data = simulated("random intercept", 500 * GROUP_ROWS, 2, 2)
    seconds, model = timed(partial(ours, data, k=2, **MODELS["random intercept"]))
    with tempfile.NamedTemporaryFile() as file:
        cells = np.column_stack(list(data.values()))
        np.savetxt(file.name, cells, delimiter=",", header=",".join(data), comments="")
        answer = subprocess.check_output(["Rscript", "-e", LMM, file.name], text=True)
    theirs, reached = map(float, answer.split())
    row(seconds, theirs, f"{model.log_likelihood - reached:.2f}")


def resident_megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1000


def growth() -> None:
    """One run each. Memory is the peak, less what the process held before the fit."""
    table(
        "Default fits with k = 2 and 8 predictors",
        *("Model", "100,000 rows, s", "1,000,000 rows, s", "Ratio", "MB at 1,000,000"),
    )
    for name, options in {"normal": {}, **OPTIONS}.items():
        times = []
        for n in (ROWS, 10 * ROWS):
            data = simulated(name, n, 8, 2)
            Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
            before, began = resident_megabytes("VmRSS"), time.perf_counter()
            ours(data, k=2, **options)
            times.append(time.perf_counter() - began)
        row(name, *times, times[1] / times[0], round(resident_megabytes("VmHWM") - before))


if __name__ == "__main__":
    warnings.simplefilter("ignore", wmlr.FitWarning)
    for part in (line, single, references, mixtures, effects, growth):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
