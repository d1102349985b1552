"""A sheet of a workbook, as the CSV file that its own program would save at full precision."""

import csv
import datetime
import io
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import IO, Any

from wmlr._errors import InputError
from wmlr._optional import reading_with, require

Rows = list[list[Any]]

# Programs that only write workbooks leave a formula's value for Excel to fill in.
_UNCOMPUTED = "a formula that was never computed"
_CALC_NAMESPACE = "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"


def sheet_as_csv(path: str, sheet: str) -> bytes:
    """It has a line for each row of the sheet, so that the rules for CSV judge it."""
    with reading_with("excel", path), Path(path).open("rb") as file:
        if not zipfile.is_zipfile(file):
            rows = _xls_rows(file, sheet)
        elif "content.xml" in zipfile.ZipFile(file).namelist():
            rows = _ods_rows(file, sheet)
        else:
            rows = _xlsx_rows(file, sheet)
    for row in rows:
        while row and row[-1] in (None, ""):
            row.pop()
    while rows and not rows[-1]:
        rows.pop()
    width = max(map(len, rows), default=0)
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [*map(_as_csv_cell, row), *[""] * (width - len(row))] for row in rows
    )
    return text.getvalue().encode(errors="backslashreplace")


def _chosen(visible: Mapping[str, bool], named: str) -> str:
    """Of the sheets, in their order: the one that was named, or else the first that is visible."""
    for name, shown in visible.items():
        if name == named or (shown and not named):
            return name
    lack = f"sheet {named!r}" if named else "visible sheet, so pass [[--sheet]]"
    raise InputError(f"it has no {lack}; its sheets are {', '.join(map(repr, visible))}")


def _xlsx_rows(file: IO[bytes], named: str) -> Rows:
    """pandas would turn every error, such as #DIV/0!, into a missing cell."""
    openpyxl = require("openpyxl", "reading it")

    def cells(computed: bool) -> Iterator[Any]:
        options = {"read_only": True, "data_only": computed, "keep_links": False}
        with closing(openpyxl.load_workbook(file, **options)) as book:
            visible = {sheet.title: sheet.sheet_state == "visible" for sheet in book.worksheets}
            sheet = book[_chosen(visible, named)]
            sheet.reset_dimensions()  # Some programs state too small a range.
            yield from sheet.rows

    rows, valueless = [], set()
    for row in cells(computed=True):
        rows.append([cell.value for cell in row])
        # A formula whose value is the empty text has another type.
        valueless |= {
            (cell.row, cell.column)
            for cell in row
            if cell.value is None and cell.data_type == "n" and hasattr(cell, "row")
        }
    for row in cells(computed=False) if valueless else ():
        for cell in row:
            if cell.data_type == "f" and (cell.row, cell.column) in valueless:
                rows[cell.row - 1][cell.column - 1] = _UNCOMPUTED
    return rows


def _xls_rows(file: IO[bytes], named: str) -> Rows:
    xlrd = require("xlrd", "reading it")
    file.seek(0)
    book = xlrd.open_workbook(file_contents=file.read(), logfile=io.StringIO())

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 1:
            return xlrd.xldate_as_datetime(cell.value, book.datemode).time()
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        if cell.ctype == xlrd.XL_CELL_NUMBER and cell.value.is_integer():
            return int(cell.value)
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    visible = {sheet.name: sheet.visibility == 0 for sheet in book.sheets()}
    sheet = book.sheet_by_name(_chosen(visible, named))
    return [[value(cell) for cell in row] for row in sheet.get_rows()]


def _ods_rows(file: IO[bytes], named: str) -> Rows:
    style = require("odf.style", "reading it", package="odfpy")
    table = require("odf.table", "reading it", package="odfpy")
    file.seek(0)
    pandas = require("pandas", "reading it")
    with pandas.ExcelFile(file, engine="odf") as workbook:
        hiding = {
            properties.parentNode.getAttribute("name")
            for properties in workbook.book.getElementsByType(style.TableProperties)
            if properties.getAttribute("display") == "false"
        }
        visible = {
            sheet.getAttribute("name"): sheet.getAttribute("stylename") not in hiding
            for sheet in workbook.book.getElementsByType(table.Table)
        }
        # These are read as they are shown. pandas would take the 0 that an error may hold, count
        # TRUE in another language as false, and fail on a time of 36 hours.
        for cell in workbook.book.getElementsByType(table.TableCell):
            is_error = cell.attributes.get((_CALC_NAMESPACE, "value-type")) == "error"
            if is_error or cell.getAttribute("valuetype") in ("boolean", "time"):
                cell.setAttribute("valuetype", "string")
        name = _chosen(visible, named)
        frame = pandas.read_excel(workbook, name, header=None, dtype=object, na_filter=False)
    return [list(row) for row in frame.itertuples(index=False)]


def _as_csv_cell(cell: object) -> object:
    if isinstance(cell, datetime.datetime):
        return cell.isoformat().removesuffix("T00:00:00")
    if isinstance(cell, datetime.timedelta):
        return cell / datetime.timedelta(days=1)
    return cell.replace("\r", " ").replace("\n", " ") if isinstance(cell, str) else cell
