"""The answers to questions about a fit. The library computes and formats them."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from wmlr import _core
from wmlr._messages import Message, worded
from wmlr._optional import Backend, to_frame

TableName = Literal[
    "estimates", "coefficients", "differences", "classes", "means", "criteria", "covariance"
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

    def __repr__(self) -> str:
        return self._table.format("text")

    def _repr_html_(self) -> str:
        return f'<div class="tex2jax_ignore mathjax_ignore">{self._table.format("html")}</div>'


@dataclass(frozen=True)
class WaldTest:
    """From `Model.test`."""

    hypothesis: str
    statistic: float
    """Chi-square, with `df` degrees of freedom."""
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
