"""The two messages of a round. Both hold only text and numbers."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from flwr.app import ConfigRecord, RecordDict
from numpy.typing import NDArray

from wmlr._errors import InputError

VERSION = 3
MESSAGE_TYPE = "query"
CELLS_ROUND = 0
LARGEST_PAYLOAD = 1 << 30
LARGEST_MESSAGE = LARGEST_PAYLOAD + (1 << 26)

# Flower sends each record in one HTTP call, and drops a message if a call takes 180 s.
_PIECE_BYTES = 1 << 20

Numbers = NDArray[np.float64]


def pack(numbers: Numbers) -> bytes:
    return numbers.astype("<f8", copy=False).tobytes()


def unpack(packed: bytes) -> Numbers:
    if len(packed) % 8:
        raise InputError("the message is malformed")
    return np.frombuffer(packed, "<f8")


def _later_pieces(records: RecordDict, name: str) -> Iterator[bytes]:
    for at in itertools.count(_PIECE_BYTES, _PIECE_BYTES):
        record = records.get(f"{name} {at}")
        if not (isinstance(record, ConfigRecord) and isinstance(piece := record.get(name), bytes)):
            return
        yield piece


@dataclass(frozen=True)
class _Content:
    """One record, and more only for the later pieces of long bytes."""

    def to_records(self) -> RecordDict:
        first = ConfigRecord({"version": VERSION, **vars(self)})
        records = RecordDict({"wmlr": first})
        for name, value in vars(self).items():
            if isinstance(value, bytes):
                first[name] = value[:_PIECE_BYTES]
                for at in range(_PIECE_BYTES, len(value), _PIECE_BYTES):
                    records[f"{name} {at}"] = ConfigRecord({name: value[at : at + _PIECE_BYTES]})
        return records

    @classmethod
    def from_records(cls, records: RecordDict) -> Self:
        values: dict[str, Any] = dict(records.config_records.get("wmlr", {}))
        version = values.pop("version", None)
        if isinstance(version, int) and version != VERSION:
            raise InputError(
                f"the message is of version {version}, not {VERSION}: run one release everywhere"
            )
        found = {name: type(value) for name, value in values.items()}
        if version != VERSION or found != {field.name: field.type for field in fields(cls)}:
            raise InputError("the message is malformed")
        for name, kind in found.items():
            if kind is bytes:
                values[name] = b"".join([values[name], *_later_pieces(records, name)])
        return cls(**values)


@dataclass(frozen=True)
class Question(_Content):
    """All that the answer depends on, so a site that has restarted can go on.

    Round 1 asks for a description. Later rounds add the agreed schema, the site's own fingerprint
    from round 1, and a request. CELLS_ROUND has no request, and asks only whether the cells of the
    terms have enough people.

    Under masks those questions are asked twice: for the margins by which the sums pass the limits,
    and then, with the signs of the margins' totals, for the sums that pass. See _comparisons.py.
    """

    fit: str  # Random. It salts the site's digests.
    round: int
    specification: str
    schema: str = ""
    fingerprint: str = ""
    request: bytes = b""
    roster: str = ""  # Its fingerprint, if the answer is to be masked.
    notes: bytes = b""  # Those that the other sites sealed for this one in round 1.
    margins: bool = False
    signs: bytes = b""


@dataclass(frozen=True)
class Answer(_Content):
    """A description with a fingerprint, or sums, or the reason why there are none.

    Under masks, the description's counts come as sums, and CELLS_ROUND's description is the schema
    without the levels that nobody has.
    """

    round: int
    description: str = ""
    fingerprint: str = ""
    sums: bytes = b""
    refusal: str = ""
    notes: bytes = b""
    withheld: str = ""  # A line for each query that is withheld or cell that is too small: why.
