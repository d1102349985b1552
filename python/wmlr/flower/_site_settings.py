"""A site's flags, which `wmlr flower site` and a stock SuperNode's configuration share."""

import fcntl
import math
import os
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self

from wmlr import _core
from wmlr._errors import InputError
from wmlr._noise import with_noise
from wmlr.flower._budget import Budget
from wmlr.flower._consent import Consent, specification_of
from wmlr.flower._roster import FEWEST_PEOPLE, Roster

_FEWEST_AT_A_SITE = 20
_TERMS_PER_PERSON = 0.2


def _count(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) < 1 << 31:
            raise ArgumentTypeError(f"'{text}' is not a whole number from {least} up")
        return int(text)

    return parse


def _ratio(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ArgumentTypeError(f"'{text}' is not a positive number")
    return float(text)


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"'{text}' is not a date such as 2031-03-28") from None


def _paired_with(flag: str) -> Callable[[str], tuple[str, bytes]]:
    return lambda text: (flag, os.fsencode(text))


def declare_site_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="a CSV file, or one from `wmlr convert`")
    add("--folder", type=Path, default="wmlr-site", help="for the key and the log [%(default)s]")
    add("--threads", type=_count(0), default=0, metavar="N", help="0 uses every core [0]")

    add = parser.add_argument_group("what may leave").add_argument
    add("--columns", nargs="+", required=True, metavar="NAME", help="all that a fit may use")
    add("--roster", type=Path, metavar="FILE", help="answer only under these sites' masks")
    meaning = "a formula, then any flags of the model; repeat for more [any]"
    add("--approve", action="append", default=[], metavar="MODEL", help=meaning)
    add("--expires", type=_day, metavar="DATE", help="the last day on which it answers")
    meaning = "the column that says whose each row is [the model's groups, or else each row]"
    add("--person", default="", metavar="COLUMN", help=meaning)
    meaning = f"the fewest people in complete rows [{_FEWEST_AT_A_SITE}, over a roster's sites]"
    add("--min-rows", type=_count(0), metavar="N", help=meaning)
    meaning = "the most answers in 24 hours [%(default)s]"
    add("--max-rounds", type=_count(1), default=10000, metavar="N", help=meaning)
    for flag, where in (
        ("--min-level-rows", "in a level or cell"),
        ("--min-effective-rows", "behind a sum"),
    ):
        usual = f"[{FEWEST_PEOPLE}; with a roster 0, as its limit holds for the totals]"
        add(
            flag,
            type=_count(0),
            metavar="N",
            help=f"the fewest of this site's people {where} {usual}",
        )
    meaning = f"the most terms for each person [{_TERMS_PER_PERSON}, times a roster's sites]"
    add("--max-terms-per-row", type=_ratio, metavar="R", help=meaning)
    meaning = "send digests of group labels, from which the analyst can recover short labels [no]"
    add("--group-digests", action=BooleanOptionalAction, default=False, help=meaning)

    add = parser.add_argument_group("differential privacy, in place of those limits").add_argument
    add("--epsilon", type=float, metavar="E", help="answer only private fits, with this in all")
    add("--delta", type=float, metavar="D", help=f"of that budget [{_core.default_delta:g}]")

    add = parser.add_argument_group("reading, where the file leaves it open").add_argument
    meaning = "give the file's column OLD the study's name NEW; repeat for more"
    add("--rename", nargs=2, action="append", default=[], metavar=("OLD", "NEW"), help=meaning)
    for flag, metavar, meaning in _core.csv_flags():
        add(
            flag,
            dest="csv",
            action="append",
            type=_paired_with(flag),
            metavar=metavar,
            help=meaning,
        )


def _new_names(pairs: list[list[str]]) -> dict[str, str]:
    names = {pair[0]: pair[1] for pair in pairs}
    if len(set(names.values())) < len(pairs):
        raise InputError("--rename gives a column two names, or two columns one name")
    return names


def _policy(arguments: Namespace, roster: Roster | None) -> _core.SitePolicy:
    if roster and arguments.group_digests:
        raise InputError("--group-digests would count the site's groups, which --roster hides")
    usual = 0 if roster else FEWEST_PEOPLE
    policy = _core.SitePolicy()
    policy.columns = arguments.columns
    policy.new_names = _new_names(arguments.rename)
    policy.person = arguments.person
    # If even the smallest site passes these two defaults, so do all the sites together.
    sites = len(roster.keys) if roster else 1
    fewest = math.ceil(_FEWEST_AT_A_SITE / sites)
    policy.min_people = fewest if arguments.min_rows is None else arguments.min_rows
    policy.max_terms_per_person = arguments.max_terms_per_row or round(_TERMS_PER_PERSON * sites, 9)
    policy.min_cell_people, policy.min_sum_people = (
        usual if given is None else given
        for given in (arguments.min_level_rows, arguments.min_effective_rows)
    )
    policy.group_digests = arguments.group_digests
    if roster:
        policy.declared_levels = {column: list(levels) for column, levels in roster.levels.items()}
    return policy


def _budget(arguments: Namespace) -> Budget | None:
    if arguments.epsilon is None:
        if arguments.delta is not None:
            raise InputError("--delta is part of a budget, which needs --epsilon")
        return None
    limits = "min_rows", "min_level_rows", "min_effective_rows", "max_terms_per_row"
    if given := [name for name in limits if getattr(arguments, name) is not None]:
        flag = "--" + given[0].replace("_", "-")
        raise InputError(f"a refusal by {flag} would tell of the rows, so --epsilon excludes it")
    with_noise([0], 1.0)  # So that a missing sampler is found before any budget is spent.
    return Budget(
        arguments.epsilon, _core.default_delta if arguments.delta is None else arguments.delta
    )


@dataclass(frozen=True)
class SiteSettings:
    data: Path
    csv_format: _core.CsvFormat
    consent: Consent
    policy: _core.SitePolicy
    max_rounds: int
    threads: int
    folder: Path
    budget: Budget | None

    @classmethod
    def from_arguments(cls, arguments: Namespace) -> Self:
        if not (arguments.data.is_file() and os.access(arguments.data, os.R_OK)):
            raise InputError(f"{arguments.data} is not a file that can be read")
        roster = Roster.read(arguments.roster) if arguments.roster else None
        models = [specification_of(model) for model in arguments.approve]
        return cls(
            data=arguments.data.absolute(),
            csv_format=_core.parse_csv_format(arguments.csv or []),
            consent=Consent(models, arguments.expires, roster, arguments.columns),
            policy=_policy(arguments, roster),
            max_rounds=arguments.max_rounds,
            threads=arguments.threads,
            folder=arguments.folder.absolute(),
            budget=_budget(arguments),
        )


@contextmanager
def sole_use(folder: Path, wait: bool) -> Iterator[None]:
    """Two processes would each count rounds from a log that the other is writing."""
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise InputError(f"another site is using {folder}; see --folder") from None
        yield
