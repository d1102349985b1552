"""The ServerApp: it drives the library's session, and keeps a checkpoint."""

from collections.abc import Mapping

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from wmlr import _core
from wmlr._errors import Error, FitError
from wmlr.flower._checkpoint import Checkpoint
from wmlr.flower._console import say
from wmlr.flower._consortium import Consortium
from wmlr.flower._protocol import pack, unpack
from wmlr.flower._questions import pooled_check
from wmlr.flower._roster import Roster
from wmlr.flower._rounds import Rounds, SiteError


def open_checkpoint(fit: _core.FlowerFit, sites: list[str]) -> Checkpoint:
    if fit.resume:
        return Checkpoint.resume(fit.checkpoint, fit.specification, sites)
    return Checkpoint.begin(fit.checkpoint, fit.specification)


def server_app(
    fit: _core.FlowerFit, nodes: Mapping[str, int], roster: Roster | None, checkpoint: Checkpoint
) -> ServerApp:
    app = ServerApp()

    @app.main()
    def main(grid: Grid, _context: Context) -> None:
        sites = Consortium(Rounds(grid, nodes, fit.deadline, fit.quiet), roster, checkpoint.header)
        try:
            session = fit.start(sites.describe(fit.schema_for), sites.masked)
            _solve(fit, session, sites, checkpoint)
        except SiteError as error:
            if checkpoint.path.exists():
                error.args = (
                    f"{error}. The earlier rounds are in {checkpoint.path}: see --resume",
                )
            raise
        except FitError as error:
            sites.add_reasons_to(error)
            raise
        fit.deliver(session, _check(session, sites.rounds, roster) if fit.check else "")
        checkpoint.discard()

    return app


def _check(
    session: _core.FitSession, rounds: Rounds, roster: Roster | None
) -> _core.CheckSession | str:
    """Or else why there is none, since a check that cannot be made must not lose the fit."""
    try:
        return pooled_check(session.model(), rounds, roster)
    except Error as error:
        return str(error)


def _solve(
    fit: _core.FlowerFit, session: _core.FitSession, sites: Consortium, checkpoint: Checkpoint
) -> None:
    number = 1
    unannounced = fit.resume and not fit.quiet
    while not session.done:
        number += 1
        fit.show_progress(session)
        schema, request = session.schema, pack(session.request())
        asked = schema.encode() + request
        if (recorded := checkpoint.replay(asked)) is not None:
            session.accept(unpack(recorded))
            continue
        if unannounced:
            unannounced = False
            _announce_resumption(number, checkpoint.unused_rounds)
        sums = sites.sums(number, schema, request, session.reply_size)
        try:
            session.accept(sums)
            if session.done:  # A site's nonsense must fail this round, and not the saving.
                session.check_model()
        except Error:
            if not checkpoint.unused_rounds:  # Those would be of a fit with other options.
                checkpoint.discard()  # The same sums would fail in the same way.
            raise
        checkpoint.append(asked, pack(sums))


def _announce_resumption(number: int, unused: int) -> None:
    cause = f"; {unused} recorded rounds are of other options, another release or processor"
    say("resumed", f"at round {number}{cause if unused else ''}")
