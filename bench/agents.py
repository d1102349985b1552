"""A sampled fit over 20 real sites on this machine, of which 7 are killed midway, as Markdown.

usage, after `make test`: .venv/bin/python bench/agents.py [SEED]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import wmlr
from wmlr.flower._loopback import LoopbackStudy, simulate_sites

NAMES = [f"site{number}" for number in range(20)]
KILLED = NAMES[::3]
ANSWERS_BEFORE_THE_KILL = 30  # About half of those that a site gives.
PREDICTORS = 8


def error_of(model: wmlr.Model, truth: wmlr.Model) -> float:
    orders = model.coefficients, model.coefficients[::-1]
    return min(float(np.linalg.norm(lines - truth.coefficients)) for lines in orders)


def main(folder: Path, seed: str) -> None:
    truth_path, model_path = folder / "truth.json", folder / "model.json"
    flags = ["-n", "20000", "-d", str(PREDICTORS), "-k", "2", "--seed", seed]
    files = simulate_sites(folder, NAMES, *flags, "--truth", str(truth_path))
    columns = ["y", *(f"x{index + 1}" for index in range(PREDICTORS))]
    with LoopbackStudy(folder) as study:
        for name in NAMES:
            study.register(name)
        policy = ["--threads", "1", "--columns", *columns]
        sites = {name: study.start_site(name, files[name], *policy) for name in NAMES}
        flags = ["--formula", "y ~ 0 + .", "-k", "2", "--participation", "0.25"]
        fit = study.start_fit(*flags, "-o", str(model_path), output=subprocess.PIPE)
        log = folder / NAMES[0] / "sent.jsonl"
        while fit.poll() is None and not (
            log.exists() and log.read_text().count("\n") >= ANSWERS_BEFORE_THE_KILL
        ):
            time.sleep(0.02)
        for name in KILLED:
            sites[name].kill()
        killed_at = json.loads(log.read_text().splitlines()[ANSWERS_BEFORE_THE_KILL - 1])["round"]
        errors = fit.communicate()[1].decode()
        if fit.returncode:
            sys.exit(errors)
    truth, model = wmlr.load(truth_path), wmlr.load(model_path)
    print(errors)
    rounds = model.to_dict()["communication"]["rounds"]
    print(f"The sites were killed in round {killed_at} of {rounds}.")
    print("\n| Fit | Error |\n|---|---|")
    print(f"| A quarter of the sites in each round | {error_of(model, truth):.4f} |")
    survivors = [name for name in NAMES if name not in KILLED]
    for title, names in ("Full, of the survivors", survivors), ("Full, of all the sites", NAMES):
        full = wmlr.fit("y ~ 0 + .", [files[name] for name in names], 2, threads=1)
        print(f"| {title} | {error_of(full, truth):.4f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), sys.argv[1] if sys.argv[1:] else "1")
