"""`wmlr flower check`: all that would stop a fit before its first sum, at every site."""

import secrets
from dataclasses import replace

from wmlr import _core
from wmlr._errors import InputError
from wmlr.flower._coordinator import agree_on_terms
from wmlr.flower._protocol import CHECK_ROUND, Answer, Question
from wmlr.flower._roster import Roster, fingerprint_of
from wmlr.flower._rounds import Rounds, SiteError


def preflight(fit: _core.FlowerFit, rounds: Rounds, roster: Roster | None) -> int:
    """Prints a line for each site, and gives the exit status."""
    first = Question(secrets.token_hex(16), 1, fit.specification, roster=fingerprint_of(roster))
    outcomes = dict(sorted(rounds.outcomes(1, dict.fromkeys(rounds.sites, first))))
    described = {site: answer for site, answer in outcomes.items() if isinstance(answer, Answer)}
    disagreement = ""
    try:
        schema = agree_on_terms(fit, described) if described else ""
    except InputError as error:
        disagreement = str(error)
    else:
        checks = {
            site: replace(first, round=CHECK_ROUND, schema=schema, fingerprint=answer.fingerprint)
            for site, answer in described.items()
        }
        outcomes.update(rounds.outcomes(CHECK_ROUND, checks))

    verdict = "it has described its table" if disagreement else "ready"
    for site, outcome in outcomes.items():
        cause = outcome.cause if isinstance(outcome, SiteError) else verdict
        print(_core.printable(f"{site}: {cause}"))
    if disagreement:
        print(_core.printable(f"{', '.join(described)} together: {disagreement}"))
    refused = any(isinstance(outcome, SiteError) for outcome in outcomes.values())
    return 2 if refused or disagreement else 0
