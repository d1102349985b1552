"""What a k above the truth costs the command, beside the true k of 3.

usage: python bench/surplus.py WMLR
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tables import row, table

SEEDS = (1, 2, 3)
LARGE = "-n 100000 -d 32 -k 3"
SITES = "-n 8000 -d 16 -k 3 --weights 0.5,0.3,0.2 --norm 5"


def run(*words: object) -> bytes:
    return subprocess.run([sys.argv[1], *map(str, words)], capture_output=True, check=True).stdout


def measure(path: Path, k: str) -> tuple[float, int]:
    began = time.perf_counter()
    model = json.loads(
        run("fit", path, "--formula", "y ~ .", "-k", k, "--shape", "plain", "--json")
    )
    return time.perf_counter() - began, model["communication"]["rounds"]


table("A surplus k, on three data sets", "Data", "k", "Seconds", "Times k = 3", "Rounds")
for flags in (LARGE, SITES):
    runs: dict[str, list[tuple[float, int]]] = {"3": [], "1..6": [], "5": []}
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "rows.csv")
            run("simulate", *flags.split(), "--seed", seed, "-o", path)
            for k, found in runs.items():
                found.append(measure(path, k))
    for k, found in runs.items():
        seconds = ", ".join(f"{each:.2f}" for each, _ in found)
        ratios = ", ".join(f"{a[0] / b[0]:.1f}" for a, b in zip(found, runs["3"], strict=True))
        rounds = ", ".join(str(count) for _, count in found)
        row(f"`{flags}`", k, seconds, ratios, rounds)
