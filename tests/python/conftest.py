import subprocess
from pathlib import Path

import matplotlib
import numpy as np
import pytest

import wmlr

CHECKOUT = Path(__file__).resolve().parents[2]

matplotlib.use("agg")


@pytest.fixture(scope="session")
def penguins():
    return CHECKOUT / "examples/data/penguins.csv"


@pytest.fixture(scope="session")
def gapminder():
    return CHECKOUT / "examples/data/gapminder.csv"


@pytest.fixture(scope="session")
def command():
    """Runs the C++ program, which shares no Python with the package."""

    def run(*arguments, status=0, stdin=None):
        done = subprocess.run(
            [CHECKOUT / "build/wmlr", *map(str, arguments)],
            capture_output=True,
            text=True,
            input=stdin,
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


@pytest.fixture(scope="session")
def bills(penguins):
    with pytest.warns(wmlr.FitWarning, match="11 rows dropped"):
        return wmlr.fit("bill_depth_mm ~ bill_length_mm + sex", penguins, k=2)


@pytest.fixture
def lines():
    """X, y and classes: 70% of y = 3 + 2a - b + N(0, 0.25), 30% of y = -3 - a + 2b + N(0, 1)."""
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 2))
    classes = (random.random(1000) < 0.3).astype(int)
    means = np.where(classes, -3 + X @ [-1, 2], 3 + X @ [2, -1])
    return X, means + np.where(classes, 1, 0.5) * random.normal(size=1000), classes
