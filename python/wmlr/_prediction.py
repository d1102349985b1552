"""What a model says of new rows."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmlr import _core
from wmlr._columns import Floats
from wmlr._messages import warn_of, worded
from wmlr._optional import Backend, to_frame
from wmlr._options import configured


@dataclass(frozen=True, eq=False)
class Prediction:
    """One entry per row of the data, in its order. A row with a missing predictor has NaN.

    Means are on the response's scale, so a binomial's are successes. A point mass is the last
    component.
    """

    mean: Floats
    """The mixture's mean. It uses the responses of a group's other rows, never the row's own."""
    lower: Floats | None
    """With `upper`, the mixture's central prediction interval, if a level was given."""
    upper: Floats | None
    component_means: Floats
    """Each class's curve without random effects, rows by components."""
    priors: Floats
    """The class probabilities without any response, rows by components."""
    probabilities: Floats
    """The class probabilities given the responses that the row or its group has."""
    component: NDArray[np.int32]
    """The most probable class, from 0, or -1 for a row with a missing predictor."""
    log_likelihood: Floats
    """Each row's share of the log-likelihood, or NaN without a response."""
    observations: float
    """BIC's n for these rows: the groups, or else the sum of the row weights."""
    index: Any = None
    """The row labels, if the data was a pandas frame."""
    own_curve: Floats | None = None
    """With random effects: the curve of the row's group, given all of that group's responses."""
    responses: NDArray[np.int32] | None = None
    """With `mark`, `keep` or `by_group`: how many responses lie behind `probabilities`."""
    kept: dict[str, NDArray[np.object_]] = field(default_factory=dict)
    """The columns of `keep`, as text. A missing cell is None."""
    by_group: bool = False
    """Whether the entries are groups. `kept` then begins with their labels, and means are empty."""

    def to_frame(self, backend: Backend = "pandas") -> Any:
        """The columns that `wmlr predict` writes, which number the components from 1.

        A pandas frame has the data's index, so that the two can be joined.
        """
        columns: dict[str, Any] = {} if self.by_group else {"mean": self.mean}
        for name, matrix in (("mean", self.component_means), ("probability", self.probabilities)):
            columns |= {f"{name}_{j}": column for j, column in enumerate(matrix.T, 1)}
        columns["component"] = np.where(self.component < 0, np.nan, self.component + 1)
        optional = {
            "lower": self.lower,
            "upper": self.upper,
            "own_curve": self.own_curve,
            "responses": self.responses,
        }
        columns |= {name: column for name, column in optional.items() if column is not None}
        kept = {
            f"data_{name}" if name in columns else name: cells.tolist()
            for name, cells in self.kept.items()
        }
        frame = to_frame(kept | columns, backend)
        if backend == "pandas" and self.index is not None:
            frame.index = self.index
        return frame


def score(
    model: _core.Model,
    source: _core.Source,
    level: float | None,
    threads: int | None,
    **more: object,
) -> Prediction:
    options = configured(_core.PredictOptions(), level=level, threads=threads, **more)
    fields = _core.predict(model, source, options)
    warn_of(worded(json.loads(fields.pop("warnings"))), stacklevel=3)
    fields["kept"] = {
        name: np.array([*levels, None], object)[codes]
        for name, (codes, levels) in fields["kept"].items()
    }
    return Prediction(**fields)
