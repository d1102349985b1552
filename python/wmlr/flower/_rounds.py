"""One round over a route to the sites. It ends when every site has answered, or is late."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Protocol

from wmlr._errors import Error, InputError
from wmlr.flower._console import say
from wmlr.flower._protocol import Answer, Question

_NOTICE_SECONDS = 10
_LONGEST_REFUSAL = 2000

# A round that can do without a site waits so many seconds, plus a multiple of the slowest answer.
_GRACE_SECONDS = 5
_GRACE_MULTIPLE = 10

# An answer, or why the route has none. None if the question was lost, and is to be asked again.
Reply = bytes | str | None


class Route(Protocol):
    """What carries the messages: the built-in hub, or Flower's grid."""

    sites: list[str]  # In order of name.

    def send(self, questions: Mapping[str, bytes]) -> Iterable[str]:
        """Gives the sites that are connected, whose earlier questions it forgets."""

    def replies(self) -> Iterable[tuple[str, Reply]]:
        """Those that have come since the last call."""


class SiteError(Error):
    """A site gave no answer, or a bad one."""

    def __init__(self, site: str, number: int, cause: str, aside: str = "") -> None:
        when = f", round {number}" if number > 0 else ""
        super().__init__(f"site {site}{when}: {cause}{aside}")
        self.cause = cause
        self.notes = b""  # See Answer. A site that refuses round 1 may still seal them.
        self.of_each_site = {site: self}  # With any other sites that refused the same round.


class RefusalError(SiteError, InputError):
    """A site declined, and said why."""


def _open(reply: bytes | str, site: str, number: int) -> Answer | SiteError:
    if isinstance(reply, str):
        return SiteError(site, number, reply)
    try:
        answer = Answer.from_bytes(reply)
    except InputError as error:
        return SiteError(site, number, str(error))
    if answer.refusal:
        refusal = RefusalError(site, number, answer.refusal[:_LONGEST_REFUSAL])
        refusal.notes = answer.notes
        return refusal
    if answer.round != number:
        return SiteError(site, number, "its reply is for another round")
    return answer


def pause(waited: float) -> None:
    time.sleep(min(0.005 + waited / 20, 0.25))  # This adds at most 5% to a long wait.


class Rounds:
    def __init__(self, route: Route, deadline: float, quiet: bool, hears_all: bool = False) -> None:
        """With `hears_all`, a round that one site has refused still waits for the others."""
        self._hears_all = hears_all
        self.sites = route.sites
        self._route = route
        self._deadline = deadline
        self._quiet = quiet
        self._slowest = 0.0  # The seconds of any answer so far.
        self._overdue: set[str] = set()  # Those that `attend` has gone on without.

    def ask(self, number: int, questions: Mapping[str, Question]) -> dict[str, Answer]:
        """The answers, in the order of the sites' names whatever the order of their arrival."""
        answers = {}
        errors: dict[str, SiteError] = {}
        for site, outcome in self.outcomes(number, questions):
            if isinstance(outcome, Answer):
                answers[site] = outcome
                continue
            errors[site] = outcome
            if not self._hears_all:
                break
        for error in errors.values():
            error.of_each_site = errors
            raise error
        return dict(sorted(answers.items()))

    def attend(self, number: int, questions: Mapping[str, Question]) -> dict[str, Answer]:
        """As `ask`, but it goes on without a site that is late, and asks it nothing more until its
        late answer has come. It raises a refusal, or the loss of the last site."""
        patience = self._deadline
        if number > 1:
            patience = min(patience, _GRACE_SECONDS + _GRACE_MULTIPLE * self._slowest)
        present = {site: each for site, each in questions.items() if site not in self._overdue}
        answers = {}
        for site, outcome in self.outcomes(number, present, patience):
            if isinstance(outcome, Answer):
                answers[site] = outcome
                continue
            self._overdue.add(site)
            if isinstance(outcome, RefusalError) or len(self._overdue) == len(self.sites):
                raise outcome
            if not self._quiet:
                say("going on", f"without site {site}, in round {number}: {outcome.cause}")
        return dict(sorted(answers.items()))

    def outcomes(
        self, number: int, questions: Mapping[str, Question], patience: float | None = None
    ) -> Iterator[tuple[str, Answer | SiteError]]:
        """One for each site, as they come."""
        deadline = self._deadline if patience is None else patience
        began = time.monotonic()
        next_notice = _NOTICE_SECONDS
        late = dict(sorted(questions.items()))
        asked: dict[str, float] = {}  # When.
        while True:
            if unasked := sorted(late.keys() - asked.keys()):
                sent = self._route.send({site: late[site].to_bytes() for site in unasked})
                asked |= dict.fromkeys(sent, time.monotonic())
            for site, reply in self._route.replies():
                self._overdue.discard(site)
                if site in asked and reply is not None:
                    del late[site]
                    self._slowest = max(self._slowest, time.monotonic() - asked[site])
                    yield site, _open(reply, site, number)
                asked.pop(site, None)
            waited = time.monotonic() - began
            if not late or waited > deadline:
                break
            if waited > next_notice and not self._quiet:
                say("waiting", f"round {number}, for {', '.join(late)}")
                next_notice *= 2
            pause(waited)
        for site in late:
            absent = "" if site in asked else "; it is not connected"
            others = ", ".join(other for other in late if other != site)
            cause = f"no answer within {deadline:g} s{absent}"
            yield site, SiteError(site, number, cause, f"; nor from {others}" if others else "")
