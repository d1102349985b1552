"""The analyst's side of a private fit. Each round is one exchange, since no sum is judged."""

import numpy as np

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
    if fit.sampled:
        sites.sums_of_some(opening_of(session, sites), range(len(sites.rounds.sites)), 0)
    else:
        sites.plain_sums(opening_of(session, sites), 0)
    for number in rounds_of(session):
        question = private_question(sites.opening, number, session.facts, request=session.request())
        (_ask_some if fit.sampled else _ask_all)(session, question, sites, checkpoint)
    return session


def _ask_all(
    session: _core.PrivateStudy, question: Question, sites: Consortium, checkpoint: Checkpoint
) -> None:
    if (sums := checkpoint.replay(question.schema.encode())) is None:
        sums = pack(sites.plain_sums(question, session.reply_size))
        checkpoint.append(question.schema.encode(), sums)
    session.accept(unpack(sums))


def _ask_some(
    session: _core.PrivateStudy, question: Question, sites: Consortium, checkpoint: Checkpoint
) -> None:
    """A record has a line for each site that answered: its place, and then its sums."""
    asked = question.to_bytes() + str(session.asked).encode()
    if (record := checkpoint.replay(asked)) is None:
        answered = sites.sums_of_some(question, session.asked, session.reply_size)
        record = pack(np.array([[agent, *sums] for agent, sums in answered.items()]))
        checkpoint.append(asked, record)
    for line in unpack(record).reshape(-1, 1 + session.reply_size):
        session.add(int(line[0]), line[1:])
    session.end_round()
