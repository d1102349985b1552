"""Workbooks through pandas, and Stata and SPSS files through pyreadstat."""

import csv
import datetime
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from wmlr._errors import InputError
from wmlr._optional import require

_READERS = {
    "excel": ("pandas", "read_excel"),
    "stata": ("pyreadstat", "read_dta"),
    "spss": ("pyreadstat", "read_sav"),
}


def sheet_as_csv(path: str) -> bytes:
    """The first sheet, with a line for each of its rows, so that the rules for CSV judge it."""
    sheet = _read("excel", path, header=None, dtype=object, keep_default_na=False)
    text = io.StringIO()
    rows = ([_sheet_cell(cell) for cell in row] for row in sheet.itertuples(index=False))
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")


def coded_frame(path: str, extra: str) -> tuple[Any, dict[str, dict[Any, str]]]:
    """A Stata or SPSS file's values, and by column the labels that it gives to some of them."""
    frame, about = _read(extra, path)
    singles = [name for name, kind in about.readstat_variable_types.items() if kind == "float"]
    return frame.astype(dict.fromkeys(singles, "float32")), about.variable_value_labels


def labelled(column: Any, labels: Mapping[Any, str], use: str) -> Any:
    """A column of such a file, as levels or as numbers."""
    values = sorted(column.dropna().unique())
    named = [value in labels for value in values]
    if not any(named):
        return column
    # Amounts with one label, such as 99 for "Refused", are neither levels nor a scale.
    as_levels = use == "labels" or (use == "either" and all(named))
    if not as_levels and _is_rating_scale(values, labels):
        return column
    names = {value: labels.get(value, value) for value in values}
    shown = column.map(names).astype(object)
    if not all(named):
        return shown
    return shown.astype(
        require("pandas", "reading it").CategoricalDtype([*dict.fromkeys(names.values())])
    )


def _is_rating_scale(values: list[Any], labels: Mapping[Any, str]) -> bool:
    """Its values run in steps of 1 from one labelled end to another."""
    first, last = values[0], values[-1]
    if isinstance(first, str) or first not in labels or last not in labels:
        return False
    between = [code for code in labels if not isinstance(code, str) and first <= code <= last]
    return bool(np.all(np.diff(np.union1d(values, between)) == 1))


def _sheet_cell(cell: object) -> object:
    if isinstance(cell, datetime.datetime):
        return cell.isoformat().removesuffix("T00:00:00")
    return cell.replace("\r", " ").replace("\n", " ") if isinstance(cell, str) else cell


def _read(extra: str, path: str, **options: object) -> Any:
    package, function = _READERS[extra]
    try:
        # An absolute path, or pandas would take a name such as s3://a for an address.
        return getattr(require(package, "reading it"), function)(
            str(Path(path).absolute()), **options
        )
    except ImportError as error:
        raise InputError(f"{path}: {error} (see the extra [{extra}] of wmlr)") from None
    except Exception as error:  # Each reader has errors of its own.
        raise InputError(f"{path}: {package}.{function} cannot read it: {error}") from None
