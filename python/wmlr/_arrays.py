"""From the estimator's arrays to the library's source."""

import numbers
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from wmlr import _core
from wmlr._columns import Cells, Column, Floats
from wmlr._errors import InputError
from wmlr._sources import column_values

_SITE = "X"
_FEATURES = {"dtype": np.float64, "accept_sparse": "csr"}  # OneHotEncoder gives a sparse matrix.


class RowArguments(NamedTuple):
    """The arguments that go beside X and y, with a value for each row."""

    groups: object = None
    sample_weight: object = None
    offset: object = None
    trials: object = None


class ColumnNames:
    """What the model calls its columns, so that its file can score a table with these names."""

    def __init__(self, seen: Any, y: object) -> None:
        numbered = (f"x{place}" for place in range(seen.n_features_in_))
        self.features: list[str] = list(getattr(seen, "feature_names_in_", numbered))
        taken = set(self.features)

        def unused(name: str) -> str:
            while name in taken:
                name += "_"
            taken.add(name)
            return name

        given = getattr(y, "name", None)
        self.response = unused(given if given and isinstance(given, str) else "y")
        self.group = unused("groups")
        self.weights = unused("sample_weight")
        self.offset = unused("offset")
        self.trials = unused("trials")

    def source(
        self,
        features: Floats,
        response: Floats | None,
        arguments: RowArguments,
        format: _core.CsvFormat,
    ) -> _core.Source:
        rows = len(features)
        views = np.require(features, requirements="A").T
        columns: list[tuple[str, Cells]] = list(zip(self.features, views, strict=True))
        if response is not None:
            columns.append((self.response, np.require(response, requirements="A")))
        if arguments.groups is not None:
            columns.append((self.group, _group_cells(arguments.groups, rows)))
        if arguments.sample_weight is not None:
            weights = _number_cells("sample_weight", arguments.sample_weight, rows)
            if not weights.any():
                raise InputError("sample_weight is zero in every row")
            columns.append((self.weights, weights))
        if arguments.offset is not None:
            columns.append((self.offset, _number_cells("offset", arguments.offset, rows)))
        if arguments.trials is not None:
            columns.append((self.trials, _number_cells("trials", arguments.trials, rows)))
        return _core.Source.table(_SITE, rows, columns, format)


@contextmanager
def as_input_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


def _refuse_masked(**arrays: object) -> None:
    """scikit-learn would read the values under the mask."""
    for name, array in arrays.items():
        if isinstance(array, np.ma.MaskedArray) and array.mask.any():
            raise InputError(f"{name} has masked cells; drop their rows, or use wmlr.fit")


def validated(estimator: object, X: object, y: object, **checks: object) -> tuple[Floats, Floats]:
    _refuse_masked(X=X, y=y)
    with as_input_errors():
        features, response = validate_data(estimator, X, y, **_FEATURES, **checks)
        return _dense(features), check_array(
            response, ensure_2d=False, dtype=np.float64, input_name="y"
        )


def validated_features(estimator: object, X: object) -> Floats:
    _refuse_masked(X=X)
    with as_input_errors():
        return _dense(validate_data(estimator, X, reset=False, **_FEATURES))


def _dense(features: Any) -> Floats:
    return np.asarray(features.toarray() if hasattr(features, "toarray") else features)


def _one_per_row(name: str, values: NDArray[Any], rows: int) -> NDArray[Any]:
    if values.shape != (rows,):
        raise InputError(f"{name} has the shape {values.shape}, not ({rows},)")
    return values


def _group_cells(groups: object, rows: int) -> Cells:
    values = _one_per_row("groups", column_values(groups)[0], rows)
    cells = Column(_SITE, "groups", "labels", values.dtype.kind in "OUST").cells(values)
    if np.any(cells[0] < 0 if isinstance(cells, tuple) else np.isnan(cells)):
        raise InputError("groups has a missing label")
    return cells


def _number_cells(name: str, given: object, rows: int) -> Floats:
    """One number stands for every row."""
    _refuse_masked(**{name: given})
    if isinstance(given, numbers.Real):
        given = np.full(rows, given)
    with as_input_errors():
        values = check_array(given, ensure_2d=False, dtype=np.float64, input_name=name)
    return np.require(_one_per_row(name, values, rows), requirements="A")
