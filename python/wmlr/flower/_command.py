"""The subcommands of `wmlr flower`. Each imports only what it needs."""

import argparse
import importlib.util
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from wmlr import _core
from wmlr._errors import InputError
from wmlr.flower._console import say
from wmlr.flower._roster import FEWEST_PEOPLE, Roster
from wmlr.flower._site_settings import SiteSettings, declare_site_flags, sole_use

if TYPE_CHECKING:
    from wmlr.flower._hub import Hub
    from wmlr.flower._rounds import Rounds

Command = TypeVar("Command", bound=_core.FlowerCommand)

_REQUIREMENTS = "cryptography", "httpx", "starlette", "uvicorn"
LONGEST_DEADLINE = 30 * 24 * 3600

_APP_PROJECT = """\
[project]
name = "wmlr-fit"
version = "1.0.0"
description = "A mixture of regressions across sites, by the wmlr that each machine has installed"
dependencies = []

[tool.flwr.app]
publisher = "wmlr"
components = { serverapp = "wmlr.flower.app:server", clientapp = "wmlr.flower.app:client" }

[tool.flwr.app.config]
# The words that follow `wmlr flower fit`. The paths are on the SuperLink's machine.
fit = "/path/to/study --formula 'y ~ x1 + x2' -k 2 -o /path/to/model.json"
"""


def parser() -> argparse.ArgumentParser:
    program = argparse.ArgumentParser("wmlr flower", description="Fit across organisations.")
    commands = program.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[..., int], summary: str) -> argparse.ArgumentParser:
        declared = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        declared.set_defaults(run=run)
        return declared

    add = command("init", _init, "analyst: make a study, with an invitation to send").add_argument
    add("study", type=Path, metavar="STUDY", help="a new folder")
    add("--address", required=True, metavar="HOST:PORT", help="where sites reach this machine")
    add("--listen", metavar="HOST:PORT", help="where it listens, if that differs")

    add = command("register", _register, "analyst: admit a site to a study").add_argument
    add("study", type=Path, metavar="STUDY")
    add("name", metavar="NAME", help="what messages call the site")
    add("key", type=Path, metavar="KEY.pub", help="from the site's operator")

    add = command(
        "roster", _roster, "analyst: list the sites' keys, to mask every fit"
    ).add_argument
    add("study", type=Path, metavar="STUDY")
    meaning = "a categorical column and all its levels; repeat for each"
    add(
        "--levels",
        nargs="+",
        action="append",
        default=[],
        metavar=("COLUMN", "LEVEL"),
        help=meaning,
    )

    meaning = "the fewest people whom any total may describe [%(default)s]"
    add("--min-people", type=int, default=FEWEST_PEOPLE, metavar="N", help=meaning)

    command("check", _check, "analyst: list what would stop a fit, or test a saved model")
    command("fit", _fit, "analyst: fit a mixture across a study's sites")
    command("profile", _profile, "analyst: describe a saved model's classes by any columns")
    command("outcome", _outcome, "analyst: compare a saved model's classes on one column")
    command("covariates", _covariates, "analyst: find what predicts a saved model's classes")

    add = command("app", _app, "analyst: write a Flower App for `flwr run`").add_argument
    add("folder", type=Path, metavar="FOLDER", help="a new folder")

    add = command("key", _key, "operator: make the site's key, or check a roster").add_argument
    add("--folder", type=Path, default="wmlr-site", help="the site's [%(default)s]")
    add("--roster", type=Path, metavar="FILE", help="show its sites and its fingerprint")

    site = command("site", _site, "operator: answer a study's fits from a local file")
    site.add_argument(
        "--invitation", type=Path, required=True, metavar="FILE", help="from the analyst"
    )
    declare_site_flags(site)

    add = command("log", _log, "operator: show what has left the site").add_argument
    add("--folder", type=Path, default="wmlr-site", help="the site's [%(default)s]")

    command("demo", _demo, "run three sites and a masked fit on this machine")
    return program


def _init(arguments: argparse.Namespace) -> int:
    from wmlr.flower._study import Study

    study = Study.create(arguments.study, arguments.address, arguments.listen)
    say("next", f"send {study.invitation_path} to each site's operator")
    return 0


def _register(arguments: argparse.Namespace) -> int:
    from wmlr.flower._study import Study

    Study.open(arguments.study).register(arguments.name, arguments.key)
    return 0


def _roster(arguments: argparse.Namespace) -> int:
    from wmlr.flower._study import Study

    levels = {column: names for column, *names in arguments.levels}
    if len(levels) < len(arguments.levels):
        raise InputError("--levels names a column twice")
    study = Study.open(arguments.study)
    say("roster", study.write_roster(levels, arguments.min_people).describe())
    say("next", f"send {study.roster_path} to each site's operator")
    return 0


def parse_fit(command: str, words: list[str]) -> _core.FlowerFit | None:
    """The library parses the flags of a fit. None if they only ask for help."""
    return _parse(lambda encoded: _core.FlowerFit.parse(encoded, command), words)


def _parse(parse: Callable[[list[bytes]], Command | None], words: list[str]) -> Command | None:
    command = parse([os.fsencode(word) for word in words])
    if command and not 0 < command.deadline <= LONGEST_DEADLINE:
        raise InputError(f"--deadline must be above 0 and at most {LONGEST_DEADLINE} seconds")
    return command


def _open_study(command: _core.FlowerCommand) -> tuple["Hub", Roster | None]:
    from wmlr.flower._hub import Hub
    from wmlr.flower._study import Study

    study = Study.open(command.study)
    hub = Hub(study, study.site_keys(command.sites))
    return hub, study.roster_for(hub.sites)


def _fit(words: list[str]) -> int:
    if fit := parse_fit("fit", words):
        fit_study(fit)
    return 0


def fit_study(fit: _core.FlowerFit) -> None:
    from wmlr.flower._coordinator import open_checkpoint, run_fit

    hub, roster = _open_study(fit)
    checkpoint = open_checkpoint(fit, hub.sites)
    with hub.serving():
        run_fit(fit, hub, roster, checkpoint)


@contextmanager
def _asking(command: _core.FlowerCommand) -> Iterator[tuple["Rounds", Roster | None]]:
    from wmlr.flower._rounds import Rounds

    hub, roster = _open_study(command)
    with hub.serving():
        yield Rounds(hub, command.deadline, command.quiet, hears_all=True), roster


def _check(words: list[str]) -> int:
    if any(word.partition("=")[0] == "--formula" for word in words):
        return _rehearse(words)
    if check := _parse(_core.FlowerCheck.parse, words):
        from wmlr.flower._questions import pooled_check

        with _asking(check) as sites:
            check.deliver(pooled_check(check.model, *sites))
    return 0


def _rehearse(words: list[str]) -> int:
    if not (fit := parse_fit("check", words)):
        return 0
    from wmlr.flower._preflight import preflight

    with _asking(fit) as sites:
        return preflight(fit, *sites)


def _outcome(words: list[str]) -> int:
    return _describe(_parse(_core.FlowerOutcome.parse, words))


def _covariates(words: list[str]) -> int:
    return _describe(_parse(_core.FlowerCovariates.parse, words))


def _profile(words: list[str]) -> int:
    return _describe(_parse(_core.FlowerProfile.parse, words))


def _describe(profile: _core.FlowerProfile | None) -> int:
    if profile:
        profile.deliver(profile_study(profile))
    return 0


def profile_study(profile: _core.FlowerProfile) -> _core.ProfileSession:
    from wmlr.flower._questions import pooled_profile

    with _asking(profile) as sites:
        return pooled_profile(profile, *sites)


def _app(arguments: argparse.Namespace) -> int:
    arguments.folder.mkdir(parents=True)
    project = arguments.folder / "pyproject.toml"
    project.write_text(_APP_PROJECT)
    say("next", f"set `fit` in {project}, and pass the folder to `flwr run`")
    return 0


def _key(arguments: argparse.Namespace) -> int:
    _announce_key(arguments.folder, Roster.read(arguments.roster) if arguments.roster else None)
    return 0


def _announce_key(folder: Path, roster: Roster | None) -> None:
    from wmlr.flower._keys import mask_key, site_key

    key = site_key(folder)
    if roster:
        say("roster", roster.describe(mask_key(key).public_key().public_bytes_raw()))
    else:
        say("key", f"the analyst must register {folder / 'key.pub'}")


def _site(arguments: argparse.Namespace) -> int:
    from wmlr.flower._keys import site_key
    from wmlr.flower._site import Site
    from wmlr.flower._study import Invitation
    from wmlr.flower._uplink import Uplink

    settings = SiteSettings.from_arguments(arguments)
    invitation = Invitation.read(arguments.invitation)
    _announce_key(arguments.folder, settings.consent.roster)
    if not settings.consent.roster:
        say("no masks", "the analyst will see this site's own sums; see --roster")
    key = site_key(settings.folder)
    with sole_use(settings.folder, wait=False):
        Site(settings, key)  # A damaged log is reported now, and not in the first fit.
        Uplink(invitation, key).serve(lambda: Site(settings, key).respond)


def _log(arguments: argparse.Namespace) -> int:
    from wmlr.flower._log_report import print_log

    print_log(arguments.folder)
    return 0


def _demo(_arguments: argparse.Namespace) -> int:
    from wmlr.flower._loopback import demo

    return demo()


def require_extra() -> None:
    if lacking := [name for name in _REQUIREMENTS if not importlib.util.find_spec(name)]:
        raise InputError(f"this needs {', '.join(lacking)}: install wmlr with its extra [flower]")


def main(arguments: list[str]) -> int:
    require_extra()
    # Unwinding stops the processes that the demo has started.
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _frame: sys.exit(128 + received))
    try:
        # The library parses the flags of these.
        own = {
            "fit": _fit,
            "check": _check,
            "profile": _profile,
            "outcome": _outcome,
            "covariates": _covariates,
        }
        if arguments[1:] and arguments[1] in own:
            return own[arguments[1]](arguments[2:])
        parsed = parser().parse_args(arguments[1:])
        return int(parsed.run(parsed))
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        raise InputError(cause) from None
