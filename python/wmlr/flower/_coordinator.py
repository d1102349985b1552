"""The ServerApp: it drives the library's session, and keeps a checkpoint."""

import json
from collections.abc import Mapping

import numpy as np
from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from wmlr import _core
from wmlr._errors import Error
from wmlr.flower._census import count_size, restore_counts
from wmlr.flower._checkpoint import Checkpoint
from wmlr.flower._console import say
from wmlr.flower._protocol import Answer, Numbers, Question, pack, unpack
from wmlr.flower._roster import Roster, fingerprint_of
from wmlr.flower._rounds import RefusalError, Rounds, SiteError

_WITHHELD = (
    "a site withheld sums that rested on too few of its rows, so a better fit may have been "
    "missed, above all if a class is rare there; with masks, sites need not withhold them"
)
_SMALL_COUNTS = (
    "sites send a count of few rows as 0, so histograms and warnings of outliers may miss some"
)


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
        if not (roster or fit.quiet):
            say("no masks", _SMALL_COUNTS)
        rounds = Rounds(grid, nodes, fit.deadline, fit.quiet)
        try:
            session = _agree(fit, rounds, roster, checkpoint)
            withheld = _solve(fit, session, rounds, roster, checkpoint)
        except SiteError as error:
            if checkpoint.path.exists():
                error.args = (
                    f"{error}. The earlier rounds are in {checkpoint.path}: see --resume",
                )
            raise
        fit.deliver(session, [_WITHHELD] if withheld else [])
        checkpoint.discard()

    return app


def _agree(
    fit: _core.FlowerFit, rounds: Rounds, roster: Roster | None, checkpoint: Checkpoint
) -> _core.FitSession:
    header = checkpoint.header
    question = Question(header.fit, 1, fit.specification, roster=fingerprint_of(roster))
    answers = rounds.ask(1, dict.fromkeys(rounds.sites, question))
    for site, answer in answers.items():
        if header.fingerprints.setdefault(site, answer.fingerprint) != answer.fingerprint:
            raise RefusalError(site, 1, "its data has changed since the fit began")
    texts = [answer.description for answer in answers.values()]
    if roster:
        agree_on_terms(fit, answers)  # So the descriptions are sound, and their counts line up.
        descriptions = [json.loads(text) for text in texts]
        totals = _add(answers, count_size(descriptions[0], roster), roster)
        try:
            restore_counts(descriptions, totals, roster)
        except (ValueError, KeyError):
            raise Error("round 1: a site's counts do not match the roster") from None
        texts = [json.dumps(description) for description in descriptions]
    return fit.start(list(zip(answers, texts, strict=True)))


def agree_on_terms(fit: _core.FlowerFit, answers: Mapping[str, Answer]) -> str:
    """The schema, from the sites' names and levels and not their counts."""
    return fit.schema_for([(site, answer.description) for site, answer in answers.items()])


def _solve(
    fit: _core.FlowerFit,
    session: _core.FitSession,
    rounds: Rounds,
    roster: Roster | None,
    checkpoint: Checkpoint,
) -> bool:
    """Whether any sum was withheld."""
    withheld = False
    header = checkpoint.header
    specification, masks = fit.specification, fingerprint_of(roster)
    number = 1
    unannounced = fit.resume and not fit.quiet
    while not session.done:
        number += 1
        fit.show_progress(session)
        schema, request = session.schema, pack(session.request())
        asked = schema.encode() + request
        if (recorded := checkpoint.replay(asked)) is not None:
            withheld |= bool(np.isnan(unpack(recorded)).any())
            session.accept(unpack(recorded))
            continue
        if unannounced:
            unannounced = False
            _announce_resumption(number, checkpoint.unused_rounds)
        questions = {
            site: Question(header.fit, number, specification, schema, fingerprint, request, masks)
            for site, fingerprint in header.fingerprints.items()
        }
        sums = _add(rounds.ask(number, questions), session.reply_size, roster)
        withheld |= bool(np.isnan(sums).any())
        try:
            session.accept(sums)
        except Error:
            if not checkpoint.unused_rounds:  # Those would be of a fit with other options.
                checkpoint.discard()  # The same sums would fail in the same way.
            raise
        checkpoint.append(asked, pack(sums))
    return withheld


def _announce_resumption(number: int, unused: int) -> None:
    cause = f"; {unused} recorded rounds are of other options, another release or processor"
    say("resumed", f"at round {number}{cause if unused else ''}")


def _add(answers: Mapping[str, Answer], size: int, roster: Roster | None) -> Numbers:
    """A total is NaN if any site has withheld its sum."""
    total = np.zeros(size)
    for site, answer in answers.items():
        if len(answer.sums) != (size * _core.masked_number_bytes if roster else total.nbytes):
            raise SiteError(site, answer.round, f"its reply is not the {size} numbers asked for")
    if roster:
        return _core.unmasked_totals([answer.sums for answer in answers.values()])
    for site, answer in answers.items():
        sums = unpack(answer.sums)
        if np.isinf(sums).any():
            raise SiteError(site, answer.round, "its reply is not finite")
        total += sums
    return total
