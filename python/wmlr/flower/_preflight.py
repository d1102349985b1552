"""`wmlr flower check`: all that would stop a fit, at every site.

Whether a class has enough people in each level shows only once the classes are found. So where the
tables pass, the check rehearses the fit. It asks what the fit will ask, and keeps nothing.
"""

from wmlr import _core
from wmlr._errors import FitError, InputError
from wmlr.flower._checkpoint import Header
from wmlr.flower._console import say
from wmlr.flower._consortium import WITHOUT_SANDWICH, Consortium
from wmlr.flower._private_fit import opening_of
from wmlr.flower._protocol import Answer
from wmlr.flower._roster import Roster
from wmlr.flower._rounds import RefusalError, Rounds, SiteError
from wmlr.flower._sampled_fit import refuse_masks
from wmlr.flower._shapes import Part, parts_of


def preflight(fit: _core.FlowerFit, rounds: Rounds, roster: Roster | None) -> int:
    """Prints a line for each problem or ready site, and gives the exit status."""
    sites = Consortium(rounds, roster, Header(fit.specification), fit.tries_shapes)
    refuse_masks(fit, sites)
    opening = sites.opening
    if fit.private:  # A rehearsal would spend the budget, and no later round can be refused.
        opening = opening_of(fit.start_privately(len(rounds.sites), sites.masked), sites)
    outcomes = dict(sorted(rounds.outcomes(1, dict.fromkeys(rounds.sites, opening))))
    described = [site for site, answer in outcomes.items() if isinstance(answer, Answer)]
    together = f"{', '.join(described)} together"
    problems = []
    try:
        if described and not fit.private:
            problems = _find_problems(fit, sites, outcomes)
    except SiteError as error:
        outcomes.update(error.of_each_site)
    except FitError as error:
        problems = [f"{together}: {error}", *sites.why_withheld()]
    except InputError as error:
        problems = [f"{together}: {error}"]

    ready = not problems and not any(isinstance(each, SiteError) for each in outcomes.values())
    verdict = "ready" if ready or fit.private else "it has described its table"
    for site, outcome in outcomes.items():
        cause = outcome.cause if isinstance(outcome, SiteError) else verdict
        print(_core.printable(f"{site}: {cause}"))
    for problem in problems:
        print(_core.printable(problem))
    return 0 if ready else 2


def _find_problems(
    fit: _core.FlowerFit, sites: Consortium, outcomes: dict[str, Answer | SiteError]
) -> list[str]:
    """Those that it does not raise, or add to the outcomes."""
    answers = {site: answer for site, answer in outcomes.items() if isinstance(answer, Answer)}
    refusals: dict[str, SiteError] = {}
    if len(answers) == len(outcomes) and not fit.sampled:  # That goes on past withheld sums.
        try:
            descriptions = sites.go_on_from(answers, fit.schema_for)
        except RefusalError as error:
            refusals = error.of_each_site
        else:
            _rehearse(fit, sites, fit.start(descriptions, sites.masked))
            return []
    causes = sites.judge_the_rest(outcomes, fit.schema_for)
    outcomes.update(refusals)
    rest = ", ".join(site for site, each in outcomes.items() if isinstance(each, Answer))
    return [f"{rest} together: {causes}, unless the other sites make it up"] if causes else []


def _rehearse(fit: _core.FlowerFit, sites: Consortium, session: _core.StudyFit) -> None:
    def parts() -> list[Part]:
        fit.show_progress(session)
        return parts_of(session)

    sites.finish(session, parts)
    if session.lacks_sandwich:
        say("warning", f"the fit will have no standard errors; {WITHOUT_SANDWICH}")
