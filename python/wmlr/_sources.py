"""From paths, data frames and dictionaries of columns to the library's sources."""

import base64
import json
import os
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from wmlr import _core
from wmlr._columns import Cells, Column, Values
from wmlr._errors import InputError
from wmlr._files import CodedFile
from wmlr._optional import require
from wmlr._options import csv_format
from wmlr._workbooks import sheet_as_csv


class Frame(Protocol):
    """A pandas or polars data frame, or an Arrow table. A few functions take Dask's too."""

    @property
    def columns(self) -> Any: ...


StrPath = str | os.PathLike[str]
Data = StrPath | Frame | Mapping[str, ArrayLike]

_FILE_OPTIONS = ("delimiter", "decimal", "thousands", "quotes", "skip", "encoding", "sheet")
_PARQUET_SUFFIXES = (".parquet", ".pq")


@dataclass(frozen=True)
class _Table:
    header: list[str]
    rows: int
    read: Callable[[int], Values]  # Of a place in the header.
    # The columns that were a frame's index. They count only where the model names them.
    index: Sequence[str] = ()


@dataclass(frozen=True)
class Reader:
    """Reads data for a fit, or for the models that are to score it."""

    # Each specification, with what its "." stands for if that is settled.
    readings: Sequence[tuple[_core.Specification, list[str] | None]]
    # The reading options, such as `delimiter`, by their keywords.
    format: Mapping[str, object] = field(default_factory=dict)
    # Columns beside the models' own, each with its use.
    others: Mapping[str, str] = field(default_factory=dict)

    def sites(self, data: Data | Sequence[Data], name: str | None = None) -> list[_core.Source]:
        if not isinstance(data, list | tuple):
            return [self.site(data, name)]
        self._refuse_idle_format(data)
        return [self._source(site, f"{name or 'data'}[{index}]") for index, site in enumerate(data)]

    def site(self, data: object, name: str | None = None) -> _core.Source:
        self._refuse_idle_format([data])
        return self._source(data, name or "the data")

    def _refuse_idle_format(self, sites: Sequence[object]) -> None:
        for name, value in self.format.items():
            if value is not None and name in _FILE_OPTIONS and not any(map(_is_csv, sites)):
                raise InputError(f"{name} applies to CSV files, and the data has none")

    def _source(self, data: object, name: str) -> _core.Source:
        if isinstance(data, str | os.PathLike):
            path = checked_path(data)
            if _is_csv(path):
                return _core.Source.file(path, csv_format(self.format))
            return self._viewed(_parquet_table(path), _as_text(path))
        if isinstance(data, Mapping):
            return self._viewed(_mapping_table(data, name), name)
        return self._viewed(_frame_table(data, name), name)

    def _viewed(self, table: _Table, name: str) -> _core.Source:
        header = [column for column in table.header if column not in table.index]
        named, uses = set(self.others), dict(self.others)
        for specification, dot_columns in self.readings:
            found = _core.column_uses(specification, header, dot_columns)
            named |= found.keys()
            uses |= {column: use for column, use in found.items() if use != "nothing"}
        places = _places(table, named)
        by_place = {at: uses.get(table.header[at], "nothing") for at in places}
        return _source_of(table, name, by_place, self.others, csv_format(self.format))


def read_foreign(
    path: bytes,
    extra: str,
    sheet: str,
    named: list[str],
    uses_of: Callable[[list[str]], list[_core.ForeignColumn]],
) -> tuple[_core.Source, str] | bytes | str:
    """The library calls this for a file that is not text.

    It gives a table with its warnings as JSON, CSV, or a fault. A fault marks options as [[--na]].
    """
    file = os.fsdecode(path)
    warnings: list[dict[str, Any]] = []
    try:
        if extra == "excel":
            return sheet_as_csv(file, sheet)
        if extra == "parquet":
            table = _parquet_table(file)
        else:
            coded = CodedFile(file, extra, warnings.append)
            table = _Table(coded.header, coded.rows, lambda at: coded.read(at, wanted[at]))
        places = _places(table, named)
        wanted = dict(zip(places, uses_of([table.header[at] for at in places]), strict=True))
        uses = {place: column.use for place, column in wanted.items()}
        source = _source_of(table, _as_text(file), uses, table.header, _core.CsvFormat())
        return source, json.dumps([warning | {"place": _as_text(file)} for warning in warnings])
    except (InputError, ModuleNotFoundError) as error:
        return _as_text(getattr(error, "_marked", None) or error)


def _places(table: _Table, named: Collection[str]) -> list[int]:
    return [at for at, name in enumerate(table.header) if name in named or name not in table.index]


def _source_of(
    table: _Table,
    name: str,
    uses: Mapping[int, str],
    shown: Collection[str],
    format: _core.CsvFormat,
) -> _core.Source:
    # A column that is not read keeps its name, for "." and for messages.
    unread = np.broadcast_to(np.nan, table.rows)
    columns: list[tuple[str, Cells]] = []
    for place, use in uses.items():
        column = table.header[place]
        cells: Cells = unread
        if use != "nothing":
            values, order = table.read(place)
            if values.shape != (table.rows,):
                raise InputError(
                    f"{name}: column {column!r} has the shape {values.shape}, not ({table.rows},)"
                )
            cells = Column(
                name, column, use, order is not None, order or (), column in shown
            ).cells(values)
        columns.append((column, cells))
    return _core.Source.table(name, table.rows, columns, format)


def checked_path(path: StrPath) -> str:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise InputError(f"{path!r:.80} is not a path")
    return os.fsdecode(path)


def is_dask_frame(data: object) -> bool:
    """It does not import Dask."""
    dataframes = sys.modules.get("dask.dataframe")
    return dataframes is not None and isinstance(data, dataframes.DataFrame)


def row_index(data: object) -> Any:
    """The row labels of a pandas frame or series, or else None."""
    index = getattr(data, "index", None)
    return index if hasattr(index, "equals") else None


def column_values(values: object) -> Values:
    """A column as an array that keeps its missing cells."""
    if isinstance(values, np.ndarray):
        return values, None
    if isinstance(values, list | tuple):  # NumPy would turn [1, "a"] into text.
        return np.fromiter(values, object), None
    import narwhals

    series = narwhals.from_native(values, series_only=True, pass_through=True)
    if isinstance(series, narwhals.Series):
        return _series_values(series)
    return np.asarray(values), None


def _is_csv(data: object) -> bool:
    if not isinstance(data, str | os.PathLike):
        return False
    return Path(os.fsdecode(data)).suffix.lower() not in _PARQUET_SUFFIXES


def _as_text(name: object) -> str:
    return str(name).encode(errors="backslashreplace").decode()


def _mapping_table(data: Mapping[Any, Any], name: str) -> _Table:
    header, columns = [_as_text(key) for key in data], list(data.values())
    indexed: list[tuple[str, Any]] = []

    def read(place: int) -> Values:
        values = columns[place]
        if (index := row_index(values)) is not None:
            indexed.append((header[place], index))
            other, its_index = indexed[0]
            if not index.equals(its_index):
                raise InputError(
                    f"{name}: columns {other!r} and {header[place]!r} have different indexes; "
                    "pass a data frame to match rows by label, or arrays to match them by place"
                )
        return column_values(values)

    try:
        return _Table(header, len(columns[0]) if columns else 0, read)
    except TypeError:
        raise InputError(f"{name}: column {header[0]!r} is not a sequence") from None


def _frame_table(data: object, name: str) -> _Table:
    import narwhals

    if is_dask_frame(data):
        raise InputError(
            f"{name} is a Dask frame, but this needs its rows in one process; only wmlr.fit, "
            "wmlr.check and Model.predict take one, and not in a list"
        )
    try:
        frame = narwhals.from_native(data, eager_only=True)  # type: ignore[call-overload]
    except narwhals.exceptions.DuplicateError as error:
        raise InputError(f"{name}: {' '.join(str(error).split())}") from None
    except TypeError:
        raise InputError(
            f"{name} has the type {type(data).__name__}, but must be a path, a data frame in "
            "memory or a dictionary of columns"
        ) from None
    names = frame.columns
    return _Table(
        [_as_text(column) for column in names],
        len(frame),
        lambda place: _series_values(frame.get_column(names[place])),
    )


def _series_values(series: Any) -> Values:
    import narwhals

    dtype = series.dtype
    # RowArguments a null, an integer would be rounded to a float.
    plain = (dtype.is_integer() or dtype == narwhals.Boolean) and series.null_count() == 0
    if plain or dtype.is_float() or dtype.is_temporal():
        return series.to_numpy(), None
    categorical = dtype in (narwhals.Categorical, narwhals.Enum)
    # A list would widen categories of single precision.
    if categorical and (values := series.to_numpy()).dtype == np.float32:
        return values, ()
    return np.fromiter(series.to_list(), object), _own_order(series) if categorical else None


def _own_order(series: Any) -> Sequence[object]:
    """Polars' Categorical and a dictionary of Arrow's have none, unless it is marked as ordered."""
    native = series.to_native()
    if series.implementation.is_pandas_like() and hasattr(native, "cat"):
        return list(native.cat.categories.tolist())
    if series.implementation.is_pyarrow() and native.type.ordered:
        return list(native.combine_chunks().dictionary.to_pylist())
    return list(getattr(series.dtype, "categories", ()))


def _parquet_table(path: str) -> _Table:
    import narwhals

    arrow = require("pyarrow", "reading Parquet")
    parquet = require("pyarrow.parquet", "reading Parquet")

    def guarded(step: Callable[[], Any]) -> Any:
        try:
            return step()
        except (OSError, ValueError, arrow.ArrowException) as error:
            raise InputError(f"{_as_text(path)}: cannot be read as Parquet: {error}") from None

    # An absolute path, or Arrow would take a name such as s3://a for an address.
    # In nanoseconds, the timestamps of Spark and Impala would wrap round outside 1678 to 2262.
    file = guarded(
        lambda: parquet.ParquetFile(Path(path).absolute(), coerce_int96_timestamp_unit="us")
    )
    header = file.schema_arrow.names
    # pandas saves a frame's index as columns, and lists them. A range it only describes.
    saved = guarded(lambda: file.schema_arrow.pandas_metadata) or {}
    index = [
        name
        for name in header
        if name in saved.get("index_columns", ()) or name.startswith("__index_level_")
    ]
    # Arrow restores only categories of text, but the writer's own schema names the others too.
    categorical = {
        column.get("field_name")
        for column in saved.get("columns", ())
        if column.get("pandas_type") == "categorical"
    }
    declared = set(categorical)  # Their dictionaries are in the order of the frame's categories.
    if encoded := (file.metadata.metadata or {}).get(b"ARROW:schema"):
        written = guarded(lambda: arrow.ipc.read_schema(arrow.py_buffer(base64.b64decode(encoded))))
        categorical |= {field.name for field in written if arrow.types.is_dictionary(field.type)}

    def read(place: int) -> Values:
        name, field = header[place], file.schema_arrow.field(place)
        registered = getattr(field.type, "extension_name", "")
        kind = registered or (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
        if kind == "pandas.period":  # It is stored as a count of periods since 1970.
            raise InputError(
                f"{_as_text(path)}: column {name!r} has the type {kind}; save it as dates or text"
            )
        column = guarded(lambda: file.read([name]).column(0))
        values, order = _series_values(narwhals.from_native(column, series_only=True))
        if order is not None and name in declared:
            return values, column.combine_chunks().dictionary.to_pylist()
        if order is None and name in categorical:
            distinct = column.drop_null().unique().sort()
            values = np.fromiter(column.to_pylist(), object)
            return values, distinct.to_pylist()
        return values, order

    return _Table(header, file.metadata.num_rows, read, index)
