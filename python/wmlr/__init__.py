"""Mixtures of regressions, on one table or across sites.

`fit` takes a formula and tables. `MixedLinearRegression` takes arrays, as scikit-learn does.
"""

from typing import TYPE_CHECKING

from wmlr import engine, transport
from wmlr._check import Check, Finding, check
from wmlr._core import version as __version__
from wmlr._errors import Error, FitError, FitWarning, InputError
from wmlr._fit import fit
from wmlr._messages import Message
from wmlr._model import Model, load
from wmlr._prediction import Prediction
from wmlr._progress import Progress
from wmlr._summary import Summary
from wmlr._tables import Outcome, Table, WaldTest

if TYPE_CHECKING:
    from wmlr._estimator import MixedLinearRegression
else:
    # Importing scikit-learn takes a second, which the command should not pay.
    def __getattr__(name: str) -> object:
        if name != "MixedLinearRegression":
            raise AttributeError(f"module 'wmlr' has no attribute {name!r}")
        from wmlr._estimator import MixedLinearRegression

        return MixedLinearRegression

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Check",
    "Error",
    "Finding",
    "FitError",
    "FitWarning",
    "InputError",
    "Message",
    "MixedLinearRegression",
    "Model",
    "Outcome",
    "Prediction",
    "Progress",
    "Summary",
    "Table",
    "WaldTest",
    "__version__",
    "check",
    "engine",
    "fit",
    "load",
    "transport",
]
