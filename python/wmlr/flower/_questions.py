"""The analyst's side of a pooled check of fit, and of pooled profiles. Neither keeps anything."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from wmlr import _core
from wmlr._errors import InputError
from wmlr.flower._checkpoint import Header
from wmlr.flower._consortium import Consortium
from wmlr.flower._profiles import DESCRIBED, pack_question, with_columns
from wmlr.flower._protocol import pack
from wmlr.flower._roster import Roster
from wmlr.flower._rounds import Rounds, SiteError


def pooled_check(
    model: _core.StudyModel, rounds: Rounds, roster: Roster | None
) -> _core.CheckSession:
    """Gives the finished session."""
    sites = Consortium(rounds, roster, Header(model.specification))
    session = model.start_check(sites.describe(model.schema_for))
    number = 1
    with _reasons_of(sites):
        while not session.done:
            number += 1
            request = pack(session.request())
            session.accept(sites.sums(number, model.schema, request, session.reply_size))
    return session


def pooled_profile(
    profile: _core.FlowerProfile, rounds: Rounds, roster: Roster | None
) -> _core.ProfileSession:
    """Gives the finished session."""
    model = profile.model
    sites = Consortium(rounds, roster, Header(with_columns(model.specification, profile.columns)))
    described = []
    for site, description in sites.describe(model.schema_for):
        try:
            described.append(json.dumps(json.loads(description)[DESCRIBED]))
        except (ValueError, LookupError, TypeError):
            raise SiteError(site, 1, "the message is malformed") from None
    session = profile.start(described)
    number = 1
    with _reasons_of(sites):
        while not session.done:
            number += 1
            question = pack_question(model, session.request())
            session.accept(sites.sums(number, question, b"", session.reply_size))
    return session


@contextmanager
def _reasons_of(sites: Consortium) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        sites.add_reasons_to(error)
        raise
