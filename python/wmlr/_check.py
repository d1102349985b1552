"""The test of fit."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from wmlr import _core
from wmlr._messages import warn_of, worded
from wmlr._model import Model, load
from wmlr._options import (
    ARGUMENTS,
    DateOrder,
    Quotes,
    Totals,
    Values,
    configured,
    naming_arguments,
    reading_among,
)
from wmlr._sources import Data, Reader, StrPath, checked_path, is_dask_frame


@dataclass(frozen=True)
class Finding:
    """One way in which the data departs from the model."""

    kind: str
    """Such as "bend", "heavy-tails" or "missing-class"."""
    component: int | None
    """From 1, as in the summary."""
    term: str | None
    p_value: float
    """Given the findings before it, and corrected for all those tried."""
    text: str
    remedy: str


@dataclass(frozen=True)
class Check:
    """Whether a model describes some data, from `wmlr.check`. Print it for the verdict."""

    p_value: float
    distance: float | None
    """The data's 2-Wasserstein distance from the model, in the units of y. It may err low."""
    fitting_data: bool
    """Whether these are the rows to which the model was fitted."""
    findings: list[Finding]
    """The strongest first. But for outliers, there are none unless `p_value` is under 0.05."""
    _json: str = field(repr=False)
    _summary: str = field(repr=False)
    _page: str = field(repr=False)
    _section: str = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Every key that `wmlr check --json` prints."""
        return dict(json.loads(self._json))

    def report(self, path: StrPath | None = None) -> str:
        """The command's HTML page, which is also written to `path` if one is given."""
        if path is not None:
            _core.write_file(checked_path(path), self._page)
        return self._page

    def __str__(self) -> str:
        return self._summary


def check(
    model: Model | StrPath,
    data: Data | Sequence[Data],
    *,
    threads: int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip: int | None = None,
    na: Values | None = None,
    encoding: str | None = None,
    real: Values | None = None,
    totals: Totals | None = None,
    thousands: str | None = None,
    date_order: DateOrder | None = None,
    quotes: Quotes | None = None,
    sheet: str | None = None,
) -> Check:
    """Test whether a model, or its file, describes some data, as `wmlr check` does.

    The data may be that of the fit, or new. It and the other arguments are as in `wmlr.fit`.
    """
    if not isinstance(model, Model):
        model = load(model)
    if is_dask_frame(data):
        from wmlr._dask.driver import check_frame

        return finished_check(check_frame(model, data, reading_among(locals()), threads))
    with naming_arguments():
        sources = Reader([model._reading()], reading_among(locals())).sites(data)
        options = configured(_core.PredictOptions(), threads=threads)
        checked = _core.check(model._fit.model, sources, options)
    return finished_check(checked)


def finished_check(checked: _core.Check) -> Check:
    """The warnings point at the caller of the public function that calls this."""
    text, remedies, summary, *html = checked.texts(ARGUMENTS)
    fields = json.loads(text)
    warn_of(worded(fields["warning_details"]), stacklevel=3)
    findings = [
        Finding(**finding | {"remedy": remedy})
        for finding, remedy in zip(fields["findings"], remedies, strict=True)
    ]
    return Check(
        fields["p_value"],
        fields["distance"],
        fields["fitting_data"],
        findings,
        text,
        summary,
        *html,
    )
