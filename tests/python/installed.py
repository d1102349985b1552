"""What scripts/test-release runs in each new environment, which has no optional package.

usage: python installed.py PENGUINS.csv THEIR_MODEL.json
"""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

import wmlr

package = Path(wmlr.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").exists()
assert (package / "_core.pyi").exists()

libraries = subprocess.check_output(["ldd", wmlr._core.__file__], text=True)
needed = dict(re.findall(r"(\S+) => (\S+)", libraries))
carried = {name for name, path in needed.items() if Path(path).is_relative_to(package)}
run_time = re.compile(r"lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+)\.so")
assert carried, libraries
assert all(name in carried or run_time.match(name) for name in needed), libraries
assert not any("mpi" in name for name in needed), libraries

penguins = wmlr.fit("bill_depth_mm ~ bill_length_mm", sys.argv[1], k=2)
np.testing.assert_array_equal(penguins.coefficients, wmlr.load(sys.argv[2]).coefficients)

command = Path(sys.prefix, "bin", "wmlr")
subprocess.check_call([command, "simulate", "-n", "400", "--intercept", "-o", "rows.csv"])
subprocess.check_output([command, "fit", "rows.csv", "--formula", "y ~ .", "-o", "model.json"])
model = wmlr.fit("y ~ .", "rows.csv")
assert model.to_json() == wmlr.load("model.json").to_json()
assert "Log-likelihood" in str(model.summary())
assert "<svg" in model.report()

rows = np.loadtxt("rows.csv", delimiter=",", skiprows=1)
estimator = wmlr.MixedLinearRegression().fit(rows[:, 1:], rows[:, 0])
np.testing.assert_array_equal(
    estimator.coef_, wmlr.fit("y ~ .", "rows.csv", k=2).coefficients[:, 1:]
)

assert importlib.util.find_spec("polars") is None
for name, call in {
    "pandas": model.coefficient_frame,
    "matplotlib": model.plot,
    "pyarrow": lambda: model.predict("rows.parquet"),
}.items():
    with np.testing.assert_raises_regex(ImportError, f"pip install {name}"):
        call()
