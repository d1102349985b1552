"""The analyst's side of a fit that asks a share of the sites in each round, and not privately.

It keeps no checkpoint: it outlives the loss of a site, and only all the sites can unseal one.
"""

from dataclasses import replace

from wmlr import _core
from wmlr._errors import FitError, InputError
from wmlr.flower._consortium import Consortium, rounds_of
from wmlr.flower._shapes import Part, Terms, about


def refuse_masks(fit: _core.FlowerFit, sites: Consortium) -> None:
    if fit.sampled and sites.masked:
        raise InputError(
            "the masks cancel only if every site of the roster answers, so a study with a roster "
            "takes no --participation"
        )


def fit_sampled(fit: _core.FlowerFit, sites: Consortium) -> _core.PrivateStudy:
    """Gives the finished session. A site that misses round 1 is never asked again."""
    names = sites.rounds.sites
    described = sites.rounds.attend(1, dict.fromkeys(names, sites.opening))
    session = fit.start_sampled(sites.go_on_from(described, fit.schema_for), len(names))
    terms = Terms("", session.schema)
    with sites.giving_reasons(FitError):
        for number in rounds_of(session):
            part = Part(terms, session.plain_request())
            question = about(replace(sites.opening, round=number), [part])
            asked = [agent for agent in session.asked if names[agent] in described]
            for agent, sums in sites.sums_of_some(question, asked, session.reply_size).items():
                session.add(agent, sums)
            session.end_round()
    return session
