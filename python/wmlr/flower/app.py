"""The standard Flower App, for a stock SuperLink and SuperNodes. It uses Flower's public interface.

The run's `fit` holds the words of `wmlr flower fit`, and each node's `wmlr` those of
`wmlr flower site`. `wmlr flower app` writes the project that `flwr run` needs.
"""

import os
import secrets
import shlex
import sys
import tempfile
import time
import traceback
from argparse import ArgumentParser
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from flwr.app import ConfigRecord, Context, Message, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid, ServerApp

from wmlr._errors import Error
from wmlr.flower._command import parse_fit
from wmlr.flower._coordinator import open_checkpoint, run_fit
from wmlr.flower._grid import GridRoute, from_records, to_records
from wmlr.flower._keys import is_signed, sign, site_key
from wmlr.flower._rounds import pause
from wmlr.flower._site import Site
from wmlr.flower._site_settings import SiteSettings, declare_site_flags, sole_use
from wmlr.flower._study import Study

__all__ = ["client", "server"]

server = ServerApp()
client = ClientApp()


@server.main()
def _fit(grid: Grid, context: Context) -> None:
    with _output_in_the_runs_log():
        if fit := parse_fit("fit", shlex.split(str(context.run_config["fit"]))):
            study = Study.open(fit.study)
            keys = study.site_keys(fit.sites)
            roster = study.roster_for(keys)
            checkpoint = open_checkpoint(fit, list(keys))
            nodes = _find_nodes(grid, keys, fit.deadline)
            run_fit(fit, GridRoute(grid, nodes, fit.deadline), roster, checkpoint)


@contextmanager
def _output_in_the_runs_log() -> Iterator[None]:
    """Flower collects what Python prints, and the library writes to the descriptors."""
    saved = {number: os.dup(number) for number in (1, 2)}
    with tempfile.TemporaryFile() as output:
        for number in saved:
            os.dup2(output.fileno(), number)
        try:
            yield
        finally:
            for number, original in saved.items():
                os.dup2(original, number)
                os.close(original)
            output.seek(0)
            sys.stdout.write(output.read().decode(errors="replace"))


def _claim(challenge: object, node: int) -> bytes:
    return f"wmlr node {node} {challenge}".encode()


def _find_nodes(grid: Grid, keys: Mapping[str, bytes], deadline: float) -> dict[str, int]:
    """A site's node is the one that signs with its key. The federation's others are left alone."""
    began = time.monotonic()
    challenge = secrets.token_hex()
    content = RecordDict({"wmlr": ConfigRecord({"challenge": challenge})})
    greeted: set[int] = set()
    asked: set[str] = set()
    nodes: dict[str, int] = {}
    while absent := sorted(keys.keys() - nodes.keys()):
        if (waited := time.monotonic() - began) > deadline:
            raise Error(f"no node has the key of {', '.join(absent)}, after {deadline:g} s")
        pause(waited)
        for node in set(grid.get_node_ids()) - greeted:
            greeted.add(node)
            asked.update(grid.push_messages([Message(content, node, "query.identify")]))
        for reply in grid.pull_messages(list(asked)) if asked else ():
            asked.discard(reply.metadata.reply_to_message_id)
            record = reply.content.config_records.get("wmlr") if reply.has_content() else None
            signature = str(record.get("signature")) if record else ""
            node = reply.metadata.src_node_id
            for site in absent:
                if is_signed(_claim(challenge, node), signature, keys[site]):
                    nodes[site] = node
    return nodes


@contextmanager
def _settings(context: Context) -> Iterator[SiteSettings]:
    """Flower sends an exception's text to the analyst, so it is kept for the operator."""
    try:
        parser = ArgumentParser("--node-config wmlr=", allow_abbrev=False)
        declare_site_flags(parser)
        words = shlex.split(str(context.node_config["wmlr"]))
        yield SiteSettings.from_arguments(parser.parse_args(words))
    except (Exception, SystemExit):
        traceback.print_exc()
    else:
        return
    raise Error("the site cannot start; its operator has the details")


@client.query("identify")
def _identify(message: Message, context: Context) -> Message:
    with _settings(context) as settings:
        claim = _claim(message.content.config_records["wmlr"]["challenge"], context.node_id)
        record = ConfigRecord({"signature": sign(claim, site_key(settings.folder))})
        return Message(RecordDict({"wmlr": record}), reply_to=message)


@client.query()
def _answer(message: Message, context: Context) -> Message:
    with _settings(context) as settings:
        key = site_key(settings.folder)
        with sole_use(settings.folder, wait=True):
            answer = Site(settings, key).respond(from_records(message.content))
    return Message(to_records(answer), reply_to=message)
