"""Drives the public engine over a Dask frame's partitions."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import dask
import numpy as np
import pandas as pd

from wmlr import _core
from wmlr._columns import Floats
from wmlr._dask.partitions import Partitions, Rows
from wmlr._dask.sites import Arguments, Holder, Method, Recipe, delayed_holder, host
from wmlr._errors import Error, InputError
from wmlr._model import Model, load
from wmlr._options import ARGUMENTS, options_among, reading_among
from wmlr._progress import Listener, listening
from wmlr._sources import Reader
from wmlr.engine import CheckSession, FitSession

_MOST_ATTEMPTS = 4  # In one round. Dask is as patient with a task that kills its workers.


def fit_frame(
    frame: Any,
    arguments: Mapping[str, Any],
    specification: _core.Specification,
    privacy: _core.PrivacyOptions,
) -> _core.Fit:
    """The arguments are those of `wmlr.fit`."""
    if privacy.wanted:
        raise InputError(
            "a private fit does not run on a Dask frame, whose workers would send the client "
            "sums with no noise; pass a table in memory, or files"
        )
    if arguments["local_groups"]:
        raise InputError(
            "local_groups tells sites' labels apart, but a Dask frame is one table; give each "
            "group a label of its own"
        )
    options: dict[str, Any] = {
        ARGUMENTS.get(name, name): value for name, value in options_among(arguments).items()
    }
    for name in "start", "anchor", "class_order":  # The workers may not see the client's files.
        if options[name] is not None and not isinstance(options[name], Model):
            options[name] = load(options[name])
    formula, reading = options.pop("formula"), reading_among(arguments)
    with listening(arguments["progress"]) as listener:
        if listener:
            listener("reading", 0, 0, None)
        partitions = Partitions(frame, Reader([(specification, None)], reading))
        with Sites(partitions, Recipe(formula, options | reading)) as sites:
            session = FitSession(formula, sites.descriptions(), **options)
            sites.drive(session, listener)
    return session._result()


def check_frame(
    model: Model, frame: Any, reading: Mapping[str, object], threads: int | None
) -> _core.Check:
    partitions = Partitions(frame, Reader([model._reading()], reading))
    with Sites(partitions, Recipe(model, {**reading, "threads": threads})) as sites:
        session = CheckSession(model, sites.descriptions())
        sites.drive(session, None)
    return session._result()


class Sites:
    """A site for each partition that has rows to fit. One that is lost is made again."""

    def __init__(self, partitions: Partitions, recipe: Recipe) -> None:
        self._rows = {at: partitions.rows(at) for at in range(len(partitions.parts))}
        self._recipe = recipe
        self._host = host()
        self._census: dict[int, tuple[int, int, int]] = {}
        self._numbers: dict[int, int] = {}  # Each site's place in the session, by partition.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._host.release()

    def descriptions(self) -> list[bytes]:
        """Reads the partitions."""
        self._read(self._rows)
        useful = [at for at, (_, complete, _) in self._census.items() if complete]
        useless = [at for at, (rows, complete, _) in self._census.items() if rows and not complete]
        # The engine refuses a site with no complete row. Its rows must still be counted as
        # dropped, so they join the end of another's. If no site has any, the engine says why.
        useful = useful or useless[:1] or [0]
        guests = [at for at in useless if at not in useful]
        for place, at in enumerate(useful[: len(guests)]):
            others = [self._rows[guest] for guest in guests[place :: len(useful)]]
            self._rows[at] = dask.delayed(_followed_by)(self._rows[at], others)
        self._read(useful[: len(guests)])
        self._numbers = {at: number for number, at in enumerate(useful)}
        return self._ask(Holder.describe, {at: (number,) for at, number in self._numbers.items()})

    def drive(self, session: FitSession | CheckSession, listener: Listener | None) -> None:
        while not session.done:
            if listener:
                listener(*session.progress)
            session.accept(self._total(session.request()))

    def _total(self, request: bytes) -> Floats:
        # They are added in the frame's order, so no bit depends on where a partition lies.
        answers = self._ask(Holder.answer, dict.fromkeys(self._numbers, (request,)))
        total: Floats = sum(answers[1:], np.asarray(answers[0]))
        return total

    def _read(self, partitions: Iterable[int]) -> None:
        if asked := dict.fromkeys(partitions, ()):
            self._place(asked)
            self._census.update(zip(asked, self._ask(Holder.census, asked), strict=True))

    def _place(self, partitions: Iterable[int]) -> None:
        self._host.place({at: delayed_holder(self._rows[at], self._recipe) for at in partitions})

    def _ask(self, method: Method, arguments: Arguments) -> list[Any]:
        results = self._host.call(method, arguments)
        attempts = 1
        while lost := [at for at in arguments if at not in results]:
            if attempts == _MOST_ATTEMPTS:
                raise Error(
                    f"partition {lost[0]} lost its worker {attempts} times in one round; if the "
                    "workers ran out of memory, add workers or memory"
                )
            attempts += 1
            self._place(lost)
            ready = self._restored(lost) if self._numbers else lost
            results |= self._host.call(method, {at: arguments[at] for at in ready})
        return [results[at] for at in arguments]

    def _restored(self, partitions: list[int]) -> list[int]:
        """Those of these new sites that can take the place of the lost ones."""
        counted = self._host.call(Holder.census, dict.fromkeys(partitions, ()))
        for at, census in counted.items():
            if census != self._census[at]:
                raise InputError(
                    f"partition {at} was lost with its worker, and came back with other rows; "
                    "save the frame to files, and read those"
                )
        return list(self._host.call(Holder.describe, {at: (self._numbers[at],) for at in counted}))


def _followed_by(rows: Rows, others: list[Rows]) -> Rows:
    return replace(rows, frame=pd.concat([rows.frame, *(other.frame for other in others)]))
