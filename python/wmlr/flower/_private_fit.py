"""The analyst's side of a private fit. Each round is one exchange, since no sum is judged."""

from wmlr import _core
from wmlr.flower._budget import private_question
from wmlr.flower._checkpoint import Checkpoint
from wmlr.flower._consortium import Consortium, rounds_of
from wmlr.flower._protocol import Question, pack, unpack


def opening_of(session: _core.PrivateStudy, sites: Consortium) -> Question:
    """It asks whether a site allows the fit and has the budget, and costs nothing."""
    return private_question(sites.opening, 1, session.facts, rho=session.rho)


def fit_privately(
    fit: _core.FlowerFit, sites: Consortium, checkpoint: Checkpoint
) -> _core.PrivateStudy:
    """Gives the finished session."""
    session = fit.start_privately(len(sites.rounds.sites), sites.masked)
    checkpoint.header.fingerprints.update(dict.fromkeys(sites.rounds.sites, ""))
    sites.plain_sums(opening_of(session, sites), 0)
    for number in rounds_of(session):
        question = private_question(sites.opening, number, session.facts, request=session.request())
        if (sums := checkpoint.replay(question.schema.encode())) is None:
            sums = pack(sites.plain_sums(question, session.reply_size))
            checkpoint.append(question.schema.encode(), sums)
        session.accept(unpack(sums))
    return session
