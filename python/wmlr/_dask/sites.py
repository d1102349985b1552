"""The engine's sites, one for each partition, and the ways to reach them."""

import asyncio
import time
import uuid
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np
import pandas as pd

from wmlr._columns import Floats
from wmlr._dask.partitions import Rows
from wmlr._errors import Error, InputError
from wmlr._model import Model
from wmlr.engine import Site

_SECONDS_BETWEEN_LOOKS = 0.5

# A worker pauses when its memory is nearly full, and resumes if it can spill other data. These are
# the seconds after which its tasks go to another or, if all have paused, the fit stops.
_PAUSE_OF_ONE = 5
_PAUSE_OF_ALL = 60


@dataclass(frozen=True)
class Recipe:
    """How to make a site."""

    formula: str | Sequence[str] | Model
    options: Mapping[str, Any]

    def site(self, rows: Rows) -> Site:
        threads = self.options.get("threads") or _threads_of_worker()
        options = {**self.options, "threads": threads}
        return Site(self.formula, rows.columns(), name=rows.name, **options)


def _threads_of_worker() -> int | None:
    """None outside a cluster."""
    with suppress(ImportError, ValueError):
        from distributed import get_worker

        return int(get_worker().state.nthreads)
    return None


def _checksum(frame: Any) -> int:
    checksum = 0
    for _, column in frame.items():
        plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
        cells = column if plain else pd.util.hash_pandas_object(column, index=False)
        checksum = zlib.crc32(np.ascontiguousarray(cells).data, checksum)
    return checksum


class Holder:
    """A partition's site, where its rows are. It keeps a fault until the driver asks for it."""

    def __init__(self, rows: Rows, recipe: Recipe) -> None:
        self._recipe = recipe
        self._shuffled = rows if rows.shuffled else None
        self._length = len(rows.frame)
        self._fault: InputError | None = None
        try:
            self._site = recipe.site(rows)
        except InputError as fault:
            self._fault = fault
            return
        self._checksum = _checksum(rows.frame)

    def census(self) -> tuple[int, int, int]:
        """How many rows it has, how many are complete, and their checksum."""
        if self._fault:
            if self._shuffled:
                self._shuffled.repeat_unshuffled(self._recipe.site)
            raise self._fault
        return self._length, self._site.rows, self._checksum

    def describe(self, number: int) -> bytes:
        self._site.renumber(number)
        return self._site.description()

    def answer(self, request: bytes) -> Floats:
        try:
            return self._site.answer(request)
        except InputError:
            if self._shuffled:
                self._shuffled.repeat_unshuffled(
                    lambda rows: self._recipe.site(rows).answer(request)
                )
            raise


# A method of Holder, and its arguments for each partition that is to run it.
Method = Callable[..., Any]
Arguments = Mapping[int, tuple[Any, ...]]


class InProcess:
    """Where holders live when there is no cluster."""

    def __init__(self) -> None:
        self._holders: dict[int, Holder] = {}

    def place(self, holders: Mapping[int, Any]) -> None:
        """Computes delayed holders."""
        made = dask.compute(*holders.values(), scheduler="threads")
        self._holders.update(zip(holders, made, strict=True))

    def call(self, method: Method, arguments: Arguments) -> dict[int, Any]:
        return {at: method(self._holders[at], *own) for at, own in arguments.items()}

    def release(self) -> None:
        self._holders.clear()


class OnCluster:
    """Each holder is an actor, which Dask neither moves nor spills, and frees with its client."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._actors: dict[int, Any] = {}

    def place(self, holders: Mapping[int, Any]) -> None:
        """Computes delayed holders. `call` misses any whose worker was lost or had no room."""
        from distributed import wait

        pending = self._client.compute(list(holders.values()), actors=True)
        self._actors.update(zip(holders, pending, strict=True))
        last_work = time.monotonic()
        while pending := [actor for actor in pending if not _has_ended(actor)]:
            try:
                wait(pending, _SECONDS_BETWEEN_LOOKS, "FIRST_COMPLETED")
                last_work = time.monotonic()
                continue
            except TimeoutError:
                workers, paused, busy = self._states()
            if not paused or busy - paused:
                last_work = time.monotonic()
            elif workers == paused and time.monotonic() - last_work > _PAUSE_OF_ALL:
                raise Error("every worker has paused for want of memory; add workers or memory")
            elif workers != paused and time.monotonic() - last_work > _PAUSE_OF_ONE:
                for actor in pending:
                    actor.release()
                return

    def call(self, method: Method, arguments: Arguments) -> dict[int, Any]:
        """One message to each worker. The results lack the partitions that no worker holds."""
        asked = {self._actors[at].key: (at, own) for at, own in arguments.items()}
        results = {}
        for reply in self._client.run(_call_own, method, asked, on_error="return").values():
            if not isinstance(reply, Exception):
                results.update(reply)
            elif not isinstance(reply, OSError):  # That is a broken connection.
                raise reply
        for at in sorted(results):
            if isinstance(results[at], Error):
                raise results[at]
        return results

    def release(self) -> None:
        while self._actors:
            self._actors.popitem()[1].release()

    def _states(self) -> tuple[set[str], set[str], set[str]]:
        """All the workers, those that have paused, and those that have tasks."""
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        paused = {address for address, worker in workers.items() if worker["status"] == "paused"}
        busy = {address for address, tasks in self._client.processing().items() if tasks}
        return set(workers), paused, busy


def _has_ended(actor: Any) -> bool:
    """Raises what stopped it, unless that was the loss of its worker."""
    if not actor.done():
        return False
    if actor.status == "cancelled" or (
        actor.status == "error" and "Actor was lost" not in str(actor.exception())
    ):
        actor.result()
    return True


async def _call_own(
    method: Method, asked: Mapping[str, tuple[int, tuple[Any, ...]]], dask_worker: Any
) -> dict[int, Any]:
    """Runs on each worker, in a thread, so that the worker still answers its scheduler."""
    own = [(dask_worker.state.actors.get(key), *call) for key, call in asked.items()]

    def call_each() -> dict[int, Any]:
        results = {}
        for holder, at, arguments in own:
            try:
                if holder is not None:
                    results[at] = method(holder, *arguments)
            except Error as error:
                return results | {at: error.with_traceback(None)}
        return results

    return await asyncio.to_thread(call_each)


def host() -> InProcess | OnCluster:
    """The current client's cluster, if there is one."""
    with suppress(ImportError, ValueError):
        from distributed import get_client

        return OnCluster(get_client())
    return InProcess()


def delayed_holder(rows: Any, recipe: Recipe) -> Any:
    key = f"wmlr-site-{uuid.uuid4().hex}"
    return dask.delayed(Holder)(rows, dask.delayed(recipe, traverse=False), dask_key_name=key)
