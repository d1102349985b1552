"""The answers to questions about a fit. The library computes and formats them."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from wmlr import _core
from wmlr._columns import Floats
from wmlr._messages import Message, worded
from wmlr._optional import Backend, to_frame

TableName = Literal[
    "estimates",
    "coefficients",
    "differences",
    "classes",
    "means",
    "criteria",
    "covariance",
    "responses",
    "ratios",
]


class Table:
    """Print it, export it, or make it a data frame. Components are numbered from 1.

    In every format, names from the data stay text.
    """

    def __init__(self, table: _core.ResultTable) -> None:
        self._table = table

    def to_dict(self) -> dict[str, list[Any]]:
        """Each column by its name. An empty cell is NaN or ""."""
        return {column.name: list(column.cells) for column in self._table.columns}

    def to_frame(self, backend: Backend = "pandas") -> Any:
        """The same columns, as a data frame."""
        return to_frame(self.to_dict(), backend)

    def as_csv(self) -> str:
        """With every digit, and without the title and notes."""
        return self._table.format("csv")

    def as_markdown(self) -> str:
        """A pipe table."""
        return self._table.format("markdown")

    def as_latex(self) -> str:
        """A `table` environment that needs no package."""
        return self._table.format("latex")

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self._table.__getstate__(),)

    def __repr__(self) -> str:
        return self._table.format("text")

    def _repr_html_(self) -> str:
        return f'<div class="tex2jax_ignore mathjax_ignore">{self._table.format("html")}</div>'


def _restored(state: Any) -> Table:
    """Any protocol of pickle can call this, where the library's own objects need 2 or later."""
    table = _core.ResultTable.__new__(_core.ResultTable)
    table.__setstate__(state)
    return Table(table)


@dataclass(frozen=True)
class WaldTest:
    """From `Model.test`."""

    hypothesis: str
    statistic: float
    """Wald's, of `df` equations. Its p-value is by F if the errors have degrees of freedom."""
    df: int
    p_value: float
    estimate: float | None
    """Of a single equation: its left side less its right, with an error and an interval."""
    std_error: float | None
    lower: float | None
    upper: float | None
    warnings: list[str]
    warning_details: list[Message] = field(repr=False)
    table: Table = field(repr=False, compare=False)

    @classmethod
    def _of(cls, test: _core.HypothesisTest) -> Self:
        found = json.loads(test.to_json())
        found["warning_details"] = worded(found["warning_details"])
        return cls(**found, table=Table(test.table()))

    def __str__(self) -> str:
        return repr(self.table)


@dataclass(frozen=True, eq=False)
class Outcome:
    """From `Model.outcome`. Each array has an entry for each class, or classes by `levels`."""

    column: str
    levels: list[str]
    """Those whose shares `means` holds: none for a number, and the second of two."""
    adjust: list[str]
    method: str
    """The one that was used: "bch" or "ml"."""
    observations: float
    means: Floats
    std_errors: Floats
    lower: Floats
    upper: Floats
    uncorrected: Floats
    """The means by class probability alone."""
    statistic: float
    """Chi-square, with `df` degrees of freedom, that all classes are alike."""
    df: int
    p_value: float
    pairs: list[dict[str, float]]
    """The `p_value` that the `first` and the `second` class are alike."""
    notes: list[str]
    table: Table = field(repr=False)

    @classmethod
    def _of(cls, text: str, table: _core.ResultTable) -> Self:
        found = json.loads(text)
        for key in "means", "std_errors", "lower", "upper", "uncorrected":
            found[key] = np.array(found[key], np.float64)
        return cls(**found, table=Table(table))

    def __str__(self) -> str:
        return repr(self.table)
