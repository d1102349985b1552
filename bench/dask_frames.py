"""A fit on two one-thread Dask workers, against the same fit on two threads of one process.

usage, after `make test`: .venv/bin/python bench/dask_frames.py [ROWS [PREDICTORS [REPEATS]]]

Both start with the rows in memory, and take turns. It fails past 1.5 times, or if the fits differ.
"""

import statistics
import sys
import time
from collections.abc import Callable

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster, wait

import wmlr

K, PARTITIONS, WORKERS = 3, 20, 2
LIMIT = 1.5


def partition(number: int, rows: int, predictors: int) -> pd.DataFrame:
    slopes = np.random.default_rng(0).normal(scale=2, size=(K, predictors))
    random = np.random.default_rng(number + 1)
    x = random.normal(size=(predictors, rows))
    y = np.sum(x.T * slopes[random.integers(K, size=rows)], axis=1) + random.normal(size=rows)
    return pd.DataFrame({"y": y} | {f"x{place}": column for place, column in enumerate(x)})


def cpu_seconds() -> float:
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in [own, *own.children(recursive=True)])


def timed(route: Callable[[], wmlr.Model]) -> tuple[float, float, wmlr.Model]:
    began, used = time.perf_counter(), cpu_seconds()
    model = route()
    return time.perf_counter() - began, cpu_seconds() - used, model


def main(rows: int = 10_000_000, predictors: int = 4, repeats: int = 3) -> int:
    shape = {"rows": rows // PARTITIONS, "predictors": predictors}
    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster):
        frame = dd.from_map(partition, range(PARTITIONS), **shape).persist()
        wait(frame)
        pooled = pd.concat(partition(number, **shape) for number in range(PARTITIONS))
        routes = {
            "One process": lambda: wmlr.fit("y ~ .", pooled, K, threads=WORKERS),
            "Dask": lambda: wmlr.fit("y ~ .", frame, K),
        }
        turns = [[timed(route) for route in routes.values()] for _ in range(repeats)]

    print(f"{rows:,} rows, {predictors} predictors, k = {K}; medians of {repeats} runs.\n")
    print("| Route | Seconds | CPU seconds | Rounds |\n|---|---|---|---|")
    seconds = []
    for name, runs in zip(routes, zip(*turns, strict=True), strict=True):
        elapsed, used, models = zip(*runs, strict=True)
        seconds.append(statistics.median(elapsed))
        rounds = models[0].to_dict()["communication"]["rounds"]
        print(f"| {name} | {seconds[-1]:.2f} | {statistics.median(used):.2f} | {rounds} |")
    print(f"\nDask takes {seconds[1] / seconds[0]:.2f} times as long.")
    here, there = (model.coefficients for _, _, model in turns[0])
    np.testing.assert_allclose(there, here, atol=1e-5)
    return int(seconds[1] > LIMIT * seconds[0])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
