"""The analyst's side of a pooled check of fit, and of pooled profiles. Neither keeps anything."""

import json

from wmlr import _core
from wmlr._errors import FitError, InputError
from wmlr.flower._checkpoint import Header
from wmlr.flower._consortium import Consortium
from wmlr.flower._profiles import DESCRIBED, pack_question, with_columns
from wmlr.flower._roster import Roster
from wmlr.flower._rounds import Rounds, SiteError
from wmlr.flower._shapes import Part, Terms, parts_of


def pooled_check(
    model: _core.StudyModel, rounds: Rounds, roster: Roster | None
) -> _core.StudyCheck:
    """Gives the finished session."""
    sites = Consortium(rounds, roster, Header(model.specification))
    session = model.start_check(sites.describe(model.schema_for))
    with sites.giving_reasons(InputError, FitError):
        sites.finish(session, lambda: parts_of(session))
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

    def parts() -> list[Part]:
        return [Part(Terms("", pack_question(model, session.request())), b"", session.reply_size)]

    with sites.giving_reasons(InputError, remedy=""):
        sites.finish(session, parts)
    return session
