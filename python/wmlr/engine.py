"""A fit or a check whose rows lie in other processes.

A session asks, each site answers with sums over its rows, and your driver carries the messages.
Descriptions and requests are bytes, and answers are arrays that you add up.

The processes must run one release of wmlr and trust one another. A site here answers whatever it is
asked, so across organisations use `wmlr flower`.
"""

import threading
from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from wmlr import _core
from wmlr._check import Check, finished_check
from wmlr._columns import Floats
from wmlr._errors import InputError
from wmlr._fit import finished_model, fit_settings
from wmlr._model import Model
from wmlr._options import ARGUMENTS, configured, naming_arguments, refusal
from wmlr._progress import Progress
from wmlr._sources import Data, Reader

__all__ = ["CheckSession", "FitSession", "Site"]

_Core = TypeVar("_Core", _core.EngineFit, _core.EngineCheck)


def _refuse_unknown(options: Mapping[str, Any], of_fit: bool) -> None:
    fitting = _core.FitSettings.keywords() if of_fit else ["threads"]
    known = {ARGUMENTS.get(name, name) for name in fitting} | set(_core.CsvFormat.keywords())
    if unknown := options.keys() - known:
        raise TypeError(f"there is no argument {min(unknown)!r}")


def _message(name: str, value: object) -> bytes:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise refusal(name, value, "bytes")
    return bytes(value)


def _site_number(number: object) -> int:
    if not isinstance(number, int | np.integer) or not 0 <= number < 2**32:
        raise refusal("number", number, "a whole number from 0 to 2^32 - 1")
    return int(number)


class Site:
    """The holder of some rows, for one session. It stays in its process, and cannot be pickled.

    Parameters
    ----------
    formula
        That of the fit or, for a check, the model.
    data
        As in `wmlr.fit`. A group must lie within one table.
    number
        The site's place in the session's list, from 0. A bootstrap needs it.
    name
        What messages call a table in memory.
    **options
        For a fit, the session's options. For a check, those of `wmlr.check`.
    """

    def __init__(
        self,
        formula: str | Sequence[str] | Model,
        data: Data | Sequence[Data],
        *,
        number: int = 0,
        name: str | None = None,
        **options: Any,
    ) -> None:
        _refuse_unknown(options, of_fit=not isinstance(formula, Model))
        number = _site_number(number)
        specification, dot_columns = (
            formula._reading()
            if isinstance(formula, Model)
            else (fit_settings(options | {"formula": formula}).specification, None)
        )
        reading = {keyword: options.get(keyword) for keyword in _core.CsvFormat.keywords()}
        with naming_arguments():
            sources = Reader([(specification, dot_columns)], reading).sites(data, name)
            threads = configured(_core.PredictOptions(), threads=options.get("threads"))
            self._site = _core.EngineSite.read(sources, specification, number, threads)
        self._description = self._site.description()
        self._lock = threading.Lock()

    @property
    def rows(self) -> int:
        """Its complete rows. A session refuses a site that has none."""
        return self._site.rows

    def renumber(self, number: int) -> None:
        """Give it another place in the list, before its first answer."""
        with self._lock:
            self._site.renumber(_site_number(number))
            self._description = self._site.description()

    def description(self) -> bytes:
        """What the session needs first: the columns, levels, group labels and number of rows."""
        return self._description

    def answer(self, request: bytes) -> Floats:
        """The sums that the request asks for. A request may be repeated."""
        with self._lock, naming_arguments():
            return self._site.answer(_message("request", request))


class _Session(Generic[_Core]):
    def __init__(self, session: _Core) -> None:
        self._session: _Core = session
        self._lock = threading.Lock()

    @property
    def done(self) -> bool:
        """Whether the result is ready."""
        with self._lock:
            return self._session.done

    @property
    def progress(self) -> Progress:
        """What `wmlr.fit` would tell its `progress` function now."""
        with self._lock:
            return Progress(*self._session.progress())

    def request(self) -> bytes:
        """What every site must answer in this round."""
        with self._lock:
            return self._session.request()

    def accept(self, total: ArrayLike) -> None:
        """Take the sum of the sites' answers. Add them in a fixed order to repeat a fit exactly."""
        numbers = np.asarray(total, dtype=np.float64)
        if numbers.ndim != 1:
            raise InputError("total must be one array: the sum of the sites' answers")
        with self._lock, naming_arguments():
            self._session.accept(numbers)


class FitSession(_Session[_core.EngineFit]):
    """A whole fit, with any bootstraps. The options are those of `wmlr.fit`, but for `progress`."""

    def __init__(
        self, formula: str | Sequence[str], descriptions: Sequence[bytes], **options: Any
    ) -> None:
        _refuse_unknown(options, of_fit=True)
        settings = fit_settings(options | {"formula": formula})
        messages = [_message("a description", each) for each in descriptions]
        with naming_arguments():
            super().__init__(_core.EngineFit.start(settings, messages))

    def result(self) -> Model:
        """Once done: the model, with its warnings raised. It holds no rows for plots."""
        return finished_model(self._result())

    def _result(self) -> _core.Fit:
        with self._lock, naming_arguments():
            return self._session.result()


class CheckSession(_Session[_core.EngineCheck]):
    """The test of fit of `wmlr.check`. Its sites are made with the model in place of a formula."""

    def __init__(self, model: Model, descriptions: Sequence[bytes]) -> None:
        if not isinstance(model, Model):
            raise refusal("model", model, "a model")
        messages = [_message("a description", each) for each in descriptions]
        with naming_arguments():
            super().__init__(_core.EngineCheck.start(model._fit.model, messages))

    def result(self) -> Check:
        """Once done: the check, with its warnings raised."""
        return finished_check(self._result())

    def _result(self) -> _core.Check:
        with self._lock:
            return self._session.result()
