"""The subcommands of `wmlr flower`. Each imports only what it needs, as Flower is slow to load."""

import argparse
import fcntl
import importlib.metadata
import math
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from wmlr import _core
from wmlr._errors import InputError
from wmlr.flower._console import say

FLOWER_RELEASE = "1.42.0"
_LONGEST_DEADLINE = 30 * 24 * 3600


def _count(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) < 1 << 31:
            raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from {least} up")
        return int(text)

    return parse


def _ratio(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number")
    return float(text)


def _paired_with(flag: str) -> Callable[[str], tuple[str, bytes]]:
    return lambda text: (flag, os.fsencode(text))


def _declare_site(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="a CSV file, or one from `wmlr convert`")
    add("--invitation", type=Path, required=True, metavar="FILE", help="from the analyst")
    add("--folder", type=Path, default="wmlr-site", help="for the key and the log [%(default)s]")
    add("--threads", type=_count(0), default=0, metavar="N", help="0 uses every core [0]")

    add = parser.add_argument_group("what may leave").add_argument
    add("--columns", nargs="+", required=True, metavar="NAME", help="all that a fit may use")
    for flag, least, default, meaning in (
        ("--min-rows", 0, 20, "the fewest complete rows"),
        ("--min-level-rows", 0, 5, "the fewest rows that a level or a term may mark"),
        ("--max-rounds", 1, 10000, "the most answers in 24 hours"),
    ):
        add(flag, type=_count(least), default=default, metavar="N", help=f"{meaning} [{default}]")
    add("--max-terms-per-row", type=_ratio, default=0.2, metavar="R", help="[%(default)s]")
    add("--no-group-digests", action="store_true", help="allow --group only with --local-groups")

    add = parser.add_argument_group("reading, where the file leaves it open").add_argument
    for flag, metavar, meaning in _core.csv_flags():
        add(
            flag,
            dest="csv",
            action="append",
            type=_paired_with(flag),
            metavar=metavar,
            help=meaning,
        )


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

    command("fit", _fit, "analyst: fit a mixture across a study's sites")
    _declare_site(command("site", _site, "operator: answer a study's fits from a local file"))
    command("demo", _demo, "run three sites and a fit on this machine")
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


def _fit(words: list[str]) -> int:
    fit = _core.FlowerFit.parse([os.fsencode(word) for word in words])
    if fit is None:
        return 0
    if not 0 < fit.deadline <= _LONGEST_DEADLINE:
        raise InputError(f"--deadline must be above 0 and at most {_LONGEST_DEADLINE} seconds")
    from wmlr.flower._coordinator import open_checkpoint, server_app
    from wmlr.flower._study import Study
    from wmlr.flower._superlink import SuperLink

    study = Study.open(fit.study)
    keys = study.site_keys(fit.sites)
    checkpoint = open_checkpoint(fit, list(keys))
    link = SuperLink(study, keys)
    link.run(server_app(fit, link.nodes, checkpoint))
    return 0


def _site(arguments: argparse.Namespace) -> int:
    from wmlr.flower._keys import site_key
    from wmlr.flower._site import SiteSettings
    from wmlr.flower._study import Invitation
    from wmlr.flower._supernode import serve

    settings = SiteSettings.from_arguments(arguments)
    invitation = Invitation.read(arguments.invitation)
    settings.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (settings.folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another site is using {settings.folder}; see --folder") from None
        key = site_key(settings.folder)
        say("key", f"the analyst must register {settings.folder / 'key.pub'}")
        serve(invitation, key, settings)


def _demo(_arguments: argparse.Namespace) -> int:
    from wmlr.flower._loopback import demo

    return demo()


def _require_flower() -> None:
    try:
        installed = importlib.metadata.version("flwr")
    except importlib.metadata.PackageNotFoundError:
        installed = None
    if installed != FLOWER_RELEASE:
        raise InputError(f"this needs Flower {FLOWER_RELEASE}: pip install flwr=={FLOWER_RELEASE}")


def main(arguments: list[str]) -> int:
    _require_flower()
    # Unwinding stops the processes that a site or the demo has started.
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _frame: sys.exit(128 + received))
    try:
        if arguments[1:2] == ["fit"]:
            return _fit(arguments[2:])  # The library parses the flags of a fit.
        parsed = parser().parse_args(arguments[1:])
        return int(parsed.run(parsed))
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        raise InputError(cause) from None
