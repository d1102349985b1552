"""One round over a Flower grid. It ends when every site has answered, or with an error."""

import time
from collections.abc import Iterator, Mapping

from flwr.app import Message
from flwr.serverapp import Grid

from wmlr._errors import Error, InputError
from wmlr.flower._console import say
from wmlr.flower._protocol import CELLS_ROUND, MESSAGE_TYPE, Answer, Question

_NOTICE_SECONDS = 10
_LONGEST_REFUSAL = 2000
# A SuperLink's codes for a message, reply or node that has gone. The site is asked again.
LOST_CODES = {3, 4, 5}


class SiteError(Error):
    """A site gave no answer, or a bad one."""

    def __init__(self, site: str, number: int, cause: str, aside: str = "") -> None:
        when = "" if number == CELLS_ROUND else f", round {number}"
        super().__init__(f"site {site}{when}: {cause}{aside}")
        self.cause = cause
        self.of_each_site = {site: self}  # With any other sites that refused the same round.


class RefusalError(SiteError, InputError):
    """A site declined, and said why."""


def _open(reply: Message, site: str, number: int) -> Answer | SiteError:
    if reply.has_error():
        # The reason is the text of an exception, which could quote anything.
        return SiteError(site, number, f"its node failed with Flower's code {reply.error.code}")
    try:
        answer = Answer.from_records(reply.content)
    except InputError as error:
        return SiteError(site, number, str(error))
    if answer.refusal:
        return RefusalError(site, number, answer.refusal[:_LONGEST_REFUSAL])
    if answer.round != number:
        return SiteError(site, number, "its reply is for another round")
    return answer


def pause(waited: float) -> None:
    time.sleep(min(0.005 + waited / 20, 0.25))  # This adds at most 5% to a long wait.


class Rounds:
    def __init__(
        self,
        grid: Grid,
        nodes: Mapping[str, int],
        deadline: float,
        quiet: bool,
        hears_all: bool = False,
    ) -> None:
        """With `hears_all`, a round that one site has refused still waits for the others."""
        self._hears_all = hears_all
        self.sites = sorted(nodes)
        self._grid = grid
        self._nodes = nodes
        self._deadline = deadline
        self._quiet = quiet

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

    def outcomes(
        self, number: int, questions: Mapping[str, Question]
    ) -> Iterator[tuple[str, Answer | SiteError]]:
        """One for each site, as they come."""
        began = time.monotonic()
        next_notice = _NOTICE_SECONDS
        late = dict(sorted(questions.items()))
        asked: dict[str, str] = {}  # The site of each open message.
        while True:
            if unasked := late.keys() - asked.values():
                asked |= self._send({site: late[site] for site in unasked})
            for reply in self._grid.pull_messages(list(asked)):
                site = asked.pop(reply.metadata.reply_to_message_id, None)
                if site and not (reply.has_error() and reply.error.code in LOST_CODES):
                    del late[site]
                    yield site, _open(reply, site, number)
            waited = time.monotonic() - began
            if not late or waited > self._deadline:
                break
            if waited > next_notice and not self._quiet:
                say("waiting", f"round {number}, for {', '.join(late)}")
                next_notice *= 2
            pause(waited)
        for site in late:
            absent = "" if site in asked.values() else "; it is not connected"
            others = ", ".join(other for other in late if other != site)
            cause = f"no answer within {self._deadline:g} s{absent}"
            yield site, SiteError(site, number, cause, f"; nor from {others}" if others else "")

    def _send(self, questions: Mapping[str, Question]) -> dict[str, str]:
        online = set(self._grid.get_node_ids())
        sites = [site for site in questions if self._nodes[site] in online]
        if not sites:
            return {}
        messages = [
            Message(
                questions[site].to_records(),
                self._nodes[site],
                MESSAGE_TYPE,
                ttl=self._deadline + 3600,  # It must outlive the wait, by a site's clock too.
            )
            for site in sites
        ]
        sent = zip(self._grid.push_messages(messages), sites, strict=True)
        return {message_id: site for message_id, site in sent if message_id}
