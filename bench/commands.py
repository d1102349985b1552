"""What whole commands cost, beside a fit with the true k.

usage: python bench/commands.py WMLR

Each time is the median of three runs. A cell has one for each of three data sets.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tables import row, table

SEEDS = (1, 2, 3)
FITS = ("-k 3", "", "-k 1..6 --shape plain", "-k 5")


def run(*words: object) -> bytes:
    """A check that rejects its model still gives its result."""
    done = subprocess.run([sys.argv[1], *map(str, words)], capture_output=True, check=False)
    if done.returncode != 0 and not (words[0] == "check" and done.stdout):
        raise RuntimeError(done.stderr.decode())
    return done.stdout


def seconds_of(*words: object) -> float:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        run(*words)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def three_classes(flags: str, path: Path, seed: int) -> None:
    run("simulate", *flags.split(), "--seed", seed, "-o", path)


def with_a_factor(flags: str, path: Path, seed: int) -> None:
    """Three lines in four predictors, whose intercepts vary among 150 levels."""
    n = int(flags.split()[1])
    random = np.random.default_rng(seed)
    x, level = random.normal(size=(n, 4)), random.integers(150, size=n)
    slopes = 3 * random.normal(size=(3, 4))[random.integers(3, size=n)]
    y = (x * slopes).sum(axis=1) + random.normal(size=150)[level] / 2 + random.normal(size=n)
    cells = np.column_stack([y, x, level])
    np.savetxt(path, cells, "%.6f," * 5 + "f%d", header="y,x1,x2,x3,x4,f", comments="")


def listed(values: list[float], digits: int) -> str:
    return ", ".join(f"{value:.{digits}f}" for value in values)


table("Whole commands", "Data", "Command", "Seconds", "Times `-k 3`", "Rounds")
for write, flags, fits in (
    (three_classes, "-n 100000 -d 32 -k 3", FITS),
    (three_classes, "-n 8000 -d 16 -k 3 --weights 0.5,0.3,0.2 --norm 5", FITS),
    (with_a_factor, "-n 100000 and 150 levels", FITS[:1]),
):
    seconds: dict[str, list[float]] = {name: [] for name in (*fits, "check")}
    rounds: dict[str, list[float]] = {name: [] for name in seconds}
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            path, model = Path(folder, "rows.csv"), Path(folder, "model.json")
            write(flags, path, seed)
            formula = "y ~ . - f + factor(f)" if write is with_a_factor else "y ~ ."
            for options in reversed(fits):
                fit = ("fit", path, "--formula", formula, *options.split(), "-o", model)
                seconds[options].append(seconds_of(*fit))
                rounds[options].append(json.loads(model.read_text())["communication"]["rounds"])
            seconds["check"].append(seconds_of("check", model, path))
    for name, times in seconds.items():
        ratios = [own / true for own, true in zip(times, seconds["-k 3"], strict=True)]
        row(
            f"`{flags}`",
            name or "no k",
            listed(times, 2),
            listed(ratios, 1),
            listed(rounds[name], 0),
        )
