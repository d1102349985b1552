"""The analyst's side of a fit: it drives the library's session, and keeps a checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager

from wmlr import _core
from wmlr._errors import Error, FitError
from wmlr.flower._checkpoint import Checkpoint
from wmlr.flower._console import say
from wmlr.flower._consortium import WITHOUT_SANDWICH, Consortium, rounds_of
from wmlr.flower._private_fit import fit_privately
from wmlr.flower._protocol import pack, unpack
from wmlr.flower._questions import pooled_check
from wmlr.flower._roster import Roster
from wmlr.flower._rounds import Rounds, Route, SiteError
from wmlr.flower._sampled_fit import fit_sampled, refuse_masks
from wmlr.flower._shapes import parts_of


def open_checkpoint(fit: _core.FlowerFit, sites: list[str]) -> Checkpoint:
    if fit.resume:
        return Checkpoint.resume(fit.checkpoint, fit.specification, sites)
    return Checkpoint.begin(fit.checkpoint, fit.specification)


def run_fit(
    fit: _core.FlowerFit, route: Route, roster: Roster | None, checkpoint: Checkpoint
) -> None:
    sites = Consortium(
        Rounds(route, fit.deadline, fit.quiet), roster, checkpoint.header, fit.tries_shapes
    )
    refuse_masks(fit, sites)
    if fit.private:
        with _naming(checkpoint), _discarding(checkpoint, FitError):
            fit.deliver_privately(fit_privately(fit, sites, checkpoint))
        return checkpoint.discard()
    if fit.sampled:
        return fit.deliver_privately(fit_sampled(fit, sites))
    with _naming(checkpoint):
        session = fit.start(sites.describe(fit.schema_for), sites.masked)
        with sites.giving_reasons(FitError):
            _solve(fit, session, sites, checkpoint)
    fit.deliver(session, _check(session, sites.rounds, roster) if fit.check else "")
    checkpoint.discard()
    if session.lacks_sandwich:
        say("warning", f"for standard errors, {WITHOUT_SANDWICH}")


@contextmanager
def _naming(checkpoint: Checkpoint) -> Iterator[None]:
    try:
        yield
    except SiteError as error:
        if checkpoint.path.exists():
            error.args = (f"{error}. The earlier rounds are in {checkpoint.path}: see --resume",)
        raise


def _check(
    session: _core.StudyFit, rounds: Rounds, roster: Roster | None
) -> _core.StudyCheck | str:
    """Or else why there is none, since a check that cannot be made must not lose the fit."""
    try:
        return pooled_check(session.model(), rounds, roster)
    except Error as error:
        return str(error)


def _solve(
    fit: _core.FlowerFit, session: _core.StudyFit, sites: Consortium, checkpoint: Checkpoint
) -> None:
    unannounced = fit.resume and not fit.quiet
    for number in rounds_of(session):
        fit.show_progress(session)
        parts = parts_of(session)
        asked = b"".join("".join(part.terms).encode() + part.request for part in parts)
        if (recorded := checkpoint.replay(asked)) is not None:
            session.accept(unpack(recorded))
            continue
        if unannounced:
            unannounced = False
            _announce_resumption(number, checkpoint.unused_rounds)
        with _discarding(checkpoint, FitError):
            sums = sites.sums(number, parts)
        with _discarding(checkpoint, Error):
            session.accept(sums)
            if session.done:  # A site's nonsense must fail this round, and not the saving.
                session.model()
        checkpoint.append(asked, pack(sums))


@contextmanager
def _discarding(checkpoint: Checkpoint, kind: type[Error]) -> Iterator[None]:
    """After such an error the same sums would fail in the same way."""
    try:
        yield
    except kind:
        if not checkpoint.unused_rounds:  # Those would be of a fit with other options.
            checkpoint.discard()
        raise


def _announce_resumption(number: int, unused: int) -> None:
    cause = f"; {unused} recorded rounds are of other options, another release or processor"
    say("resumed", f"at round {number}{cause if unused else ''}")
