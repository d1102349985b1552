"""What Python adds to a default fit of 100,000 x 32 with k = 3. It fails past 1.1 times.

usage, after `make test`: .venv/bin/python bench/python_overhead.py [REPEATS]

The library's own time is that of one call of the C++ function wmlr::fit, on columns that were laid
out for it beforehand. The other routes start from a row-major NumPy array. They take turns.
"""

import statistics
import sys
import time

import numpy as np

import wmlr
from wmlr import _core

ROWS, FEATURES, K = 100_000, 32, 3
LIMIT = 1.1


def main() -> int:
    random = np.random.default_rng(1)
    X = random.normal(size=(ROWS, FEATURES))
    betas = random.normal(size=(K, FEATURES))
    y = np.sum(X * betas[random.integers(K, size=ROWS)], axis=1) + random.normal(size=ROWS)
    columns = {"y": y} | {f"x{place}": column for place, column in enumerate(X.T)}

    source = _core.Source.table(
        "X", ROWS, [(name, cells.copy()) for name, cells in columns.items()]
    )
    settings = _core.FitSettings()
    settings.set("formula", "y ~ .")
    settings.set("k", K)
    routes = {
        "the library": lambda: _core.fit([source], settings),
        "MixedLinearRegression": lambda: wmlr.MixedLinearRegression(K).fit(X, y).model_,
        "wmlr.fit": lambda: wmlr.fit("y ~ .", columns, K),
    }
    library, *others = (route() for route in routes.values())
    if any(model.log_likelihood != wmlr.Model(library).log_likelihood for model in others):
        sys.exit("the routes give different fits")

    seconds: dict[str, list[float]] = {name: [] for name in routes}
    for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 15):
        for name, route in routes.items():
            began = time.perf_counter()
            route()
            seconds[name].append(time.perf_counter() - began)

    print(f"{'':22}{'median s':>10}{'median ratio':>14}")
    ratios = {
        name: statistics.median(np.divide(times, seconds["the library"]))
        for name, times in seconds.items()
    }
    for name, times in seconds.items():
        print(f"{name:22}{statistics.median(times):10.3f}{ratios[name]:14.3f}")
    return int(max(ratios.values()) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
