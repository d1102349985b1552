"""`wmlr flower check`: all that would stop a fit, at every site.

Whether a class has enough people in each level shows only once the classes are found. So where the
tables pass, the check rehearses the fit. It asks what the fit will ask, and keeps nothing.
"""

from dataclasses import replace

from wmlr import _core
from wmlr._errors import FitError, InputError
from wmlr.flower._checkpoint import Header
from wmlr.flower._consortium import Consortium
from wmlr.flower._protocol import CELLS_ROUND, Answer, pack
from wmlr.flower._roster import Roster
from wmlr.flower._rounds import Rounds, SiteError


def preflight(fit: _core.FlowerFit, rounds: Rounds, roster: Roster | None) -> int:
    """Prints a line for each problem or ready site, and gives the exit status."""
    sites = Consortium(rounds, roster, Header(fit.specification))
    outcomes = dict(sorted(rounds.outcomes(1, dict.fromkeys(rounds.sites, sites.opening))))
    described = {site: answer for site, answer in outcomes.items() if isinstance(answer, Answer)}
    problems = []
    try:
        if len(described) == len(outcomes):
            _rehearse(fit, sites, described)
        elif described:
            schema = fit.schema_for(sites.descriptions_in(described))
            question = replace(sites.opening, round=CELLS_ROUND, schema=schema)
            checks = {
                site: replace(question, fingerprint=answer.fingerprint)
                for site, answer in described.items()
            }
            outcomes.update({} if roster else rounds.outcomes(CELLS_ROUND, checks))
    except SiteError as error:
        outcomes.update(error.of_each_site)
    except FitError as error:
        problems = [f"{', '.join(described)} together: {error}", *sites.why_withheld()]
    except InputError as error:
        problems = [f"{', '.join(described)} together: {error}"]

    ready = not problems and not any(isinstance(each, SiteError) for each in outcomes.values())
    verdict = "ready" if ready else "it has described its table"
    for site, outcome in outcomes.items():
        cause = outcome.cause if isinstance(outcome, SiteError) else verdict
        print(_core.printable(f"{site}: {cause}"))
    for problem in problems:
        print(_core.printable(problem))
    return 0 if ready else 2


def _rehearse(fit: _core.FlowerFit, sites: Consortium, answers: dict[str, Answer]) -> None:
    session = fit.start(sites.go_on_from(answers, fit.schema_for), sites.masked)
    number = 1
    while not session.done:
        number += 1
        fit.show_progress(session)
        request = pack(session.request())
        session.accept(sites.sums(number, session.schema, request, session.reply_size))
