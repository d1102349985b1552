"""A Dask frame as lazy pandas frames: only the columns that a model reads, and whole groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np

from wmlr import _core
from wmlr._errors import InputError
from wmlr._options import naming_arguments
from wmlr._sources import Reader

# A row that is shuffled takes its place in the user's frame with it, in these columns.
PARTITION, ROW = "(wmlr's partition)", "(wmlr's row)"


@dataclass(frozen=True)
class Rows:
    """One partition, on its worker."""

    frame: Any
    number: int
    header: Sequence[Any]  # All the user's columns, read or not.

    @property
    def shuffled(self) -> bool:
        return PARTITION in self.frame

    @property
    def name(self) -> str:
        return f"{'shuffled ' if self.shuffled else ''}partition {self.number}"

    def columns(self) -> dict[Any, Any]:
        """A column that is not read keeps its name, for "." and for messages."""
        unread = np.broadcast_to(np.nan, len(self.frame))
        return {name: self.frame.get(name, unread) for name in self.header}

    def repeat_unshuffled(self, failed: Callable[["Rows"], object]) -> None:
        """Repeats a step on the rows of each of the user's partitions, so that it can name them.

        Blank rows stand in for those that went elsewhere. An error that names no row may not recur.
        """
        for number, own in self.frame.groupby(PARTITION) if self.shuffled else ():
            padded = own.set_index(ROW).reindex(range(own[ROW].max() + 1))
            failed(Rows(padded.drop(columns=PARTITION), number, self.header))


class Partitions:
    """`parts` are Dask's delayed pandas frames. No group lies in two of them."""

    def __init__(self, frame: Any, reader: Reader) -> None:
        ((specification, dot_columns),) = reader.readings
        self.header = list(frame.columns)
        names = [str(column) for column in self.header]
        with naming_arguments():
            reader.site(frame._meta)  # Refuses bad options before any work.
            uses = _core.column_uses(specification, names, dot_columns) | dict(reader.others)
        if specification.group_by_site:
            raise InputError(
                "group_by_site gives each site one class, but a Dask frame is one table; put the "
                "sites' names in a column, and pass that as group"
            )
        read = [name for name in self.header if uses.get(str(name), "nothing") != "nothing"]
        self.meta = frame._meta[read]
        self.original = self.parts = _delayed(frame[read])
        group = [name for name in read if str(name) == specification.group]
        self.shuffled = bool(group) and _splits_a_group(frame[group])
        if self.shuffled:
            placed = [dask.delayed(_with_places)(part, at) for at, part in enumerate(self.parts)]
            whole = joined(placed, _with_places(self.meta, 0))
            self.parts = gathered(whole.shuffle(group, shuffle_method="tasks"))

    def rows(self, number: int) -> Any:
        """Delayed, as `Rows`."""
        return dask.delayed(Rows)(self.parts[number], number, self.header)


def joined(parts: Sequence[Any], meta: Any, divisions: Sequence[Any] | None = None) -> Any:
    return dd.from_delayed(parts, meta, divisions, verify_meta=False)


def gathered(shuffled: Any) -> list[Any]:
    """The delayed partitions, each in the user's order of rows, whichever arrived first."""
    return [dask.delayed(_in_order)(part) for part in _delayed(shuffled)]


def _delayed(frame: Any) -> list[Any]:
    # Dask's full optimiser would join small partitions, and so change their numbers.
    return list(frame.simplify().to_delayed(optimize_graph=False))


def _in_order(part: Any) -> Any:
    return part.sort_values([PARTITION, ROW])


def _with_places(part: Any, number: int) -> Any:
    return part.assign(**{PARTITION: number, ROW: np.arange(len(part))})


def _splits_a_group(labels: Any) -> bool:
    if labels.npartitions == 1:
        return False
    distinct = [part.dropna().drop_duplicates() for part in _delayed(labels)]
    column = joined(distinct, labels._meta)[labels.columns[0]]
    in_each, in_all = dask.compute(column.size, column.nunique())
    return bool(in_each > in_all)
