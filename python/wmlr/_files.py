"""Workbooks, and Stata and SPSS files, through pandas."""

import csv
import datetime
import io
from pathlib import Path
from typing import Any

from wmlr._errors import InputError
from wmlr._optional import require


def sheet_as_csv(path: str) -> bytes:
    """The first sheet, with a line for each of its rows, so that the rules for CSV judge it."""
    sheet = _read("read_excel", "excel", path, header=None, dtype=object, keep_default_na=False)
    text = io.StringIO()
    rows = ([_sheet_cell(cell) for cell in row] for row in sheet.itertuples(index=False))
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")


def labelled_frame(path: str, extra: str) -> Any:
    """A Stata or SPSS file. A column with a label for each of its values is categorical."""
    frame = _read(f"read_{extra}", extra, path)
    for name, column in frame.select_dtypes("category").items():
        # Amounts with one label, such as 99 for "Refused", are not levels.
        if not all(isinstance(level, str) for level in column.cat.categories):
            frame[name] = column.astype(object)
    return frame


def _sheet_cell(cell: object) -> object:
    if isinstance(cell, datetime.datetime):
        return cell.isoformat().removesuffix("T00:00:00")
    return cell.replace("\r", " ").replace("\n", " ") if isinstance(cell, str) else cell


def _read(function: str, extra: str, path: str, **options: object) -> Any:
    try:
        # An absolute path, or pandas would take a name such as s3://a for an address.
        return getattr(require("pandas", "reading it"), function)(Path(path).absolute(), **options)
    except ImportError as error:
        raise InputError(f"{path}: {error} (see the extra [{extra}] of wmlr)") from None
    except Exception as error:  # Each of pandas' engines has errors of its own.
        raise InputError(f"{path}: pandas.{function} cannot read it: {error}") from None
