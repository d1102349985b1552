"""How often a study under the default limits gives the fit of its pooled rows, as Markdown.

usage, after `make test`: .venv/bin/python bench/studies.py [STUDIES]

Each study has three sites of 150 to 900 rows, in their own processes.
"""

import json
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import wmlr
from wmlr.flower._loopback import LoopbackStudy

SITES = "east", "north", "west"
FIVE = "y ~ age + bmi + sex + smoker + diabetes"
THREE = "y ~ age + bmi + sex"
Response = Callable[[pd.DataFrame, np.random.Generator], pd.Series]


def patients(random: np.random.Generator, response: Response) -> pd.DataFrame:
    rows = random.integers(150, 901)
    table = pd.DataFrame(
        {
            "age": random.normal(58, 14, rows).round(),
            "bmi": random.normal(27, 4.5, rows).round(1),
            "sex": random.choice(["f", "m"], rows),
            "smoker": random.choice(["current", "former", "never"], rows, p=[0.15, 0.35, 0.5]),
            "diabetes": random.binomial(1, 0.12, rows),
        }
    )
    return table.assign(y=response(table, random))


def two_classes(gap: float) -> Response:
    def pressure(table: pd.DataFrame, random: np.random.Generator) -> pd.Series:
        high = random.random(len(table)) < 0.35
        noise = random.normal(size=len(table)) * np.where(high, 11, 8)
        return (90 + 0.3 * table.age + 5 * table.diabetes + gap * high + noise).round()

    return pressure


def length_of_stay(table: pd.DataFrame, random: np.random.Generator) -> pd.Series:
    return np.exp(1 + 0.01 * table.age + 0.4 * random.normal(size=len(table))).round(2)


def outcome(
    study: LoopbackStudy, tables: list[pd.DataFrame], formula: str, last_k: int | None
) -> tuple[str, float]:
    """With the largest relative error of a coefficient's standard error.

    Without a last k, the fit chooses k and a shape.
    """
    path = study.folder / "model.json"
    flags = ["--formula", formula, "-o", str(path)]
    flags += ["-k", f"1..{last_k}", "--shape", "plain"] if last_k else []
    if study.start_fit(*flags, output=subprocess.DEVNULL).wait():
        return "stopped", 0
    model = json.loads(path.read_text())
    k = range(1, last_k + 1) if last_k else None
    pooled = wmlr.fit(formula, pd.concat(tables), k, shape="plain" if k else "auto").to_dict()
    if abs(model["log_likelihood"] - pooled["log_likelihood"]) > 1e-3:
        return "another", 0
    found, wanted = (
        np.array([part.get("std_errors") or np.nan for part in fit["components"]], float)
        for fit in (model, pooled)
    )
    return "pooled", float(np.abs(found / wanted - 1).max())


def run(response: Response, formula: str, last_k: int | None, masks: bool, studies: int) -> str:
    with tempfile.TemporaryDirectory() as name, LoopbackStudy(Path(name)) as study:
        paths = [study.folder / f"{site}.csv" for site in SITES]
        for site, path in zip(SITES, paths, strict=True):
            study.register(site)
            path.touch()
        if masks:
            study.study.write_roster({})
        for site, path in zip(SITES, paths, strict=True):
            columns = formula.replace("~", "+").split(" + ")
            study.start_site(site, path, "--threads", "1", "--columns", *columns)
        outcomes = []
        for seed in range(studies):
            random = np.random.default_rng(seed)
            tables = [patients(random, response) for _ in SITES]
            for table, path in zip(tables, paths, strict=True):
                table.to_csv(path, index=False)
            outcomes.append(outcome(study, tables, formula, last_k))
    counts = Counter(kind for kind, _ in outcomes)
    worst = np.max([error for _, error in outcomes])
    return f"{counts['pooled']} | {counts['stopped']} | {counts['another']} | {worst:.2%}"


def main() -> None:
    warnings.simplefilter("ignore", wmlr.FitWarning)
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    print("| Response | Predictors | Fit | Masks | Pooled | Stopped | Another | Worst error |")
    print("|---|---|---|---|---|---|---|---|")
    for name, response, formula, last_k, masks in (
        ("Two classes that overlap", two_classes(30), FIVE, None, True),
        ("Two clear classes", two_classes(70), FIVE, None, True),
        ("Skewed", length_of_stay, FIVE, None, True),
        ("Skewed", length_of_stay, FIVE, 3, True),
        ("Two classes that overlap", two_classes(30), FIVE, 2, False),
        ("Two classes that overlap", two_classes(30), THREE, 2, False),
        ("Skewed", length_of_stay, THREE, 3, False),
    ):
        fit = f"k = 1..{last_k}, plain" if last_k else "Default"
        setting = f"{name} | {formula.count('+') + 1} | {fit} | {'Yes' if masks else 'No'}"
        print(f"| {setting} | {run(response, formula, last_k, masks, studies)} |", flush=True)


if __name__ == "__main__":
    main()
