"""The route through Flower's own runtime, whose records carry the bytes of each message."""

import itertools
import json
from collections.abc import Iterator, Mapping

from flwr.app import ConfigRecord, Message, RecordDict
from flwr.serverapp import Grid

from wmlr.flower._protocol import VERSION
from wmlr.flower._rounds import Reply

# Flower sends each record in one HTTP call, and drops a message if a call takes 180 s.
_PIECE_BYTES = 1 << 20

# A SuperLink's codes for a message, reply or node that has gone.
LOST_CODES = {3, 4, 5}


def to_records(message: bytes) -> RecordDict:
    records = RecordDict({"wmlr": ConfigRecord({"version": VERSION})})
    for number, at in enumerate(range(0, len(message), _PIECE_BYTES)):
        records[f"piece {number}"] = ConfigRecord({"bytes": message[at : at + _PIECE_BYTES]})
    return records


def from_records(records: RecordDict) -> bytes:
    """Of another release's message it keeps only the version, for the error to name."""
    found = records.config_records
    version = found["wmlr"].get("version") if "wmlr" in found else None
    if isinstance(version, int) and version != VERSION:
        return json.dumps({"version": version}).encode() + b"\n"
    names = itertools.takewhile(found.__contains__, (f"piece {at}" for at in itertools.count()))
    pieces = (found[name].get("bytes") for name in names)
    return b"".join(piece for piece in pieces if isinstance(piece, bytes))


class GridRoute:
    def __init__(self, grid: Grid, nodes: Mapping[str, int], deadline: float) -> None:
        self.sites = sorted(nodes)
        self._grid = grid
        self._nodes = nodes
        self._lifetime = deadline + 3600  # A message must outlive the wait, by a site's clock too.
        self._open: dict[str, str] = {}  # The id of each site's last message, until its reply.

    def send(self, questions: Mapping[str, bytes]) -> list[str]:
        online = set(self._grid.get_node_ids())
        sites = [site for site in questions if self._nodes[site] in online]
        messages = [
            Message(to_records(questions[site]), self._nodes[site], "query", ttl=self._lifetime)
            for site in sites
        ]
        ids = self._grid.push_messages(messages) if messages else []
        sent = {site: message_id for site, message_id in zip(sites, ids, strict=True) if message_id}
        self._open |= sent
        return list(sent)

    def replies(self) -> Iterator[tuple[str, Reply]]:
        sites = {message_id: site for site, message_id in self._open.items()}
        for reply in self._grid.pull_messages(list(sites)):
            if not (site := sites.pop(reply.metadata.reply_to_message_id, None)):
                continue
            del self._open[site]
            if not reply.has_error():
                yield site, from_records(reply.content)
            elif reply.error.code in LOST_CODES:
                yield site, None
            else:  # The error's reason is the text of an exception, which could quote anything.
                yield site, f"its node failed with Flower's code {reply.error.code}"
