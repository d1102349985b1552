"""One column in memory, as numbers or as coded text. The library judges what the text holds."""

import datetime
import decimal
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmlr import _core
from wmlr._errors import InputError

Floats = NDArray[np.float64]
# Codes; levels; the column's use unless the levels are to be taken as they are; and whether the
# user chose their order.
CodedText = tuple[NDArray[np.int32], list[str], str | None, bool]
Days = tuple[Floats]  # Dates, as days since 1970.
Cells = Floats | Days | CodedText
# A column's values; and if its type is categorical, its categories in any order that it declares.
Values = tuple[NDArray[Any], Sequence[object] | None]

_FIRST_INEXACT = 2**53  # From here on, two integers may round to one float.
_MOST_LEVELS = 1000
_NUMBER = (numbers.Real, decimal.Decimal, np.bool_)


@dataclass(frozen=True)
class Column:
    site: str
    name: str
    use: str  # What the formula needs: "numbers", "labels" or "either".
    categorical: bool = False  # Its type says so.
    order: Sequence[object] = ()  # Its categories, if its type gives them an order.
    shown: bool = True  # Its cells may be printed, so dates need their spelling.

    def cells(self, values: NDArray[Any]) -> Cells:
        """A float64 array of any strides is returned as it is, with no copy."""
        kind = values.dtype.kind
        if kind == "f" and values.itemsize < 8 and (self.categorical or self.use == "labels"):
            values = self._widened(np.ma.filled(values, np.nan))
        if kind in "mM" and np.ma.isMaskedArray(values):
            values = np.ma.filled(values, values.dtype.type("NaT"))
        if isinstance(values, np.ma.MaskedArray):
            return self.cells(_blanked(values.data, np.ma.getmaskarray(values)))
        if self.categorical or kind in "OUT":
            return self._objects(values.tolist())
        if kind == "b" and self.use != "numbers":
            return values.astype(np.int32), ["False", "True"], None, False
        if kind in "iu" and self.use == "labels" and np.any(abs(values / _FIRST_INEXACT) >= 1):
            return self._coded(values.tolist())
        if kind in "biuf":
            return np.require(values, np.float64, "A")
        if kind == "M":
            return self._dates(values)
        if kind == "m" and self.use == "labels":
            return self._coded(_blanked(values.astype(str), np.isnat(values)).tolist())
        if kind == "m":
            return np.asarray(values / np.timedelta64(1, "D"))
        raise self._wrong_type(str(values.dtype))

    def _dates(self, values: NDArray[np.datetime64]) -> Cells:
        """As a text file has them, so that one table gives one model in any format."""
        present = ~np.isnat(values)
        codes = np.full(len(values), -1, np.int32)
        distinct, codes[present] = np.unique(values[present], return_inverse=True)
        if len(distinct) > _MOST_LEVELS and self.use != "labels" and not self.shown:
            return (np.asarray((values - np.datetime64(0, "D")) / np.timedelta64(1, "D")),)
        return codes, np.datetime_as_string(distinct, "auto").tolist(), self.use, False

    def _widened(self, values: NDArray[Any]) -> Floats:
        """Labels of low precision as they were written: 0.1, not 0.10000000149011612."""
        distinct, places = np.unique(values, return_inverse=True)
        if np.any(abs(distinct) >= 2.0 ** (np.finfo(values.dtype).nmant + 1)):
            raise self._refusal(
                f"has numbers too long for {values.dtype} to tell labels apart; "
                "read it again as integers or text"
            )
        return np.array([float(str(value)) for value in distinct])[places].reshape(values.shape)

    def _objects(self, cells: list[Any]) -> Cells:
        types = {type(cell) for cell in cells if not _is_missing(cell)}
        if types == {np.float32}:
            return self.cells(np.array([np.nan if _is_missing(c) else c for c in cells], "float32"))
        only_truths = types <= {bool, np.bool_} and self.use == "either"
        if self.categorical or (types and (self.use == "labels" or only_truths)):
            return self._coded(cells)
        if all(issubclass(kind, _NUMBER) for kind in types):
            return np.array([math.nan if _is_missing(cell) else _to_float(cell) for cell in cells])
        if all(issubclass(kind, datetime.date) for kind in types):
            return self.cells(np.array([_in_utc(cell) for cell in cells], "datetime64[us]"))
        for kind in types:
            if not issubclass(kind, (str, *_NUMBER)):
                raise self._wrong_type(kind.__name__)
        return self._coded(cells)

    def _coded(self, cells: list[Any]) -> CodedText:
        levels: dict[str, int] = {}
        try:
            for category in self.order:
                if (label := _label(category)) in levels:
                    raise self._refusal(f"has two categories that are written {label!r}")
                levels[label] = len(levels)
            code_of = {
                cell: levels.setdefault(_label(cell), len(levels))
                for cell in dict.fromkeys(cells)
                if not _is_missing(cell)
            }
            "".join(levels).encode()
        except (TypeError, UnicodeEncodeError) as error:
            raise self._refusal(f"holds a value that is no label: {error}") from None
        codes = np.array([code_of.get(cell, -1) for cell in cells], np.int32)
        return codes, list(levels), None if self.categorical else self.use, bool(self.order)

    def _wrong_type(self, type_name: str) -> InputError:
        return self._refusal(f"has the type {type_name}; convert it to real numbers or to text")

    def _refusal(self, problem: str) -> InputError:
        return InputError(f"{self.site}: column {self.name!r} {problem}")


def _blanked(values: NDArray[Any], missing: NDArray[np.bool_]) -> NDArray[np.object_]:
    cells = values.astype(object)
    cells[missing] = None
    return cells


def _is_missing(cell: object) -> bool:
    if isinstance(cell, float | np.floating | decimal.Decimal):
        return math.isnan(cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def _in_utc(cell: Any) -> Any:
    if _is_missing(cell):
        return None
    return (
        cell.astimezone(datetime.UTC).replace(tzinfo=None) if getattr(cell, "tzinfo", 0) else cell
    )


def _to_float(cell: Any) -> float:
    try:
        return float(cell)
    except OverflowError:
        return math.inf  # The library names its row.


def _label(cell: object) -> str:
    return _core.number_label(float(cell)) if isinstance(cell, float | np.floating) else str(cell)
