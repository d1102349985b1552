"""Predictions for a Dask frame, as a lazy Dask frame."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import dask

from wmlr._dask.partitions import PARTITION, ROW, Partitions, Rows, gathered, joined
from wmlr._errors import InputError
from wmlr._model import Model
from wmlr._options import naming_arguments
from wmlr._prediction import score
from wmlr._sources import Reader


@dataclass(frozen=True)
class _Scorer:
    model: Model
    reading: Mapping[str, object]
    others: Mapping[str, str]
    options: Mapping[str, Any]

    def frame(self, rows: Rows) -> Any:
        try:
            scored = self._score(rows)
        except InputError:
            rows.repeat_unshuffled(self._score)
            raise
        if self.options["by_group"]:
            return scored
        if rows.shuffled:
            return scored.assign(**{name: rows.frame[name].to_numpy() for name in (PARTITION, ROW)})
        return scored.set_axis(rows.frame.index)

    def _score(self, rows: Rows) -> Any:
        reader = Reader([self.model._reading()], self.reading, self.others)
        # Dask already runs a task on each core.
        options = {**self.options, "threads": self.options["threads"] or 1}
        with naming_arguments():
            source = reader.site(rows.columns(), rows.name)
            prediction = score(self.model._fit.model, source, **options)
        scored = prediction.to_frame()
        # Their type must not depend on whether this partition has any cell.
        return scored.astype(dict.fromkeys(scored.columns[: len(prediction.kept)], "string"))


def predict_frame(model: Model, frame: Any, reader: Reader, options: Mapping[str, Any]) -> Any:
    """It has the frame's partitions, order and index, unless its entries are groups."""
    partitions = Partitions(frame, reader)
    scorer = _Scorer(model, reader.format, reader.others, options)
    meta = scorer.frame(Rows(partitions.meta, 0, partitions.header))
    shared = dask.delayed(scorer, traverse=False)
    parts = [shared.frame(partitions.rows(at)) for at in range(len(partitions.parts))]
    if options["by_group"]:
        return joined(parts, meta)
    if partitions.shuffled:
        placed = joined(parts, meta.assign(**{PARTITION: 0, ROW: 0}))
        divisions = list(range(len(parts) + 1))
        home = placed.set_index(PARTITION, divisions=divisions, shuffle_method="tasks")
        parts = [
            dask.delayed(_as_rows_of)(part, original)
            for part, original in zip(gathered(home), partitions.original, strict=True)
        ]
    return joined(parts, meta, frame.divisions if frame.known_divisions else None)


def _as_rows_of(scored: Any, original: Any) -> Any:
    return scored.drop(columns=ROW).set_axis(original.index)
