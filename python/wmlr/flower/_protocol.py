"""The two messages of a round. Both hold only text and numbers."""

import json
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wmlr._errors import InputError

VERSION = 3
CELLS_ROUND = 0
LEVERAGE_ROUND = -1
SHAPES_ROUND = -2
LARGEST_PAYLOAD = 1 << 30
LARGEST_MESSAGE = LARGEST_PAYLOAD + (1 << 26)

Numbers = NDArray[np.float64]


def pack(numbers: Numbers) -> bytes:
    return numbers.astype("<f8", copy=False).tobytes()


def unpack(packed: bytes) -> Numbers:
    if len(packed) % 8:
        raise InputError("the message is malformed")
    return np.frombuffer(packed, "<f8")


@dataclass(frozen=True)
class _Content:
    """It travels as a line of JSON. Fields of bytes have their lengths there, and follow it."""

    def to_bytes(self) -> bytes:
        tails = {name: value for name, value in vars(self).items() if isinstance(value, bytes)}
        head = {"version": VERSION, **vars(self), **{name: len(tails[name]) for name in tails}}
        return b"".join([json.dumps(head).encode(), b"\n", *tails.values()])

    @classmethod
    def from_bytes(cls, message: bytes) -> Self:
        place = message.find(b"\n") + 1
        try:
            values: dict[str, Any] = json.loads(message[:place])
            version = values.pop("version")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise InputError("the message is malformed") from None
        if isinstance(version, int) and version != VERSION:
            raise InputError(
                f"the message is of version {version}, not {VERSION}: run one release everywhere"
            )
        tails = [field.name for field in fields(cls) if field.type is bytes]
        wanted = {field.name: field.type for field in fields(cls)} | dict.fromkeys(tails, int)
        if version != VERSION or {name: type(value) for name, value in values.items()} != wanted:
            raise InputError("the message is malformed")
        lengths = [values[name] for name in tails]
        if min(lengths) < 0 or place + sum(lengths) != len(message):
            raise InputError("the message is malformed")
        for name, length in zip(tails, lengths, strict=True):
            values[name] = message[place : place + length]
            place += length
        return cls(**values)


@dataclass(frozen=True)
class Question(_Content):
    """All that the answer depends on, so a site that has restarted can go on.

    Round 1 asks for a description. Later rounds add the agreed schema, the site's own fingerprint
    from round 1, and a request. CELLS_ROUND has no request, and asks only whether the cells of the
    terms have enough people.

    Under masks those questions are asked twice: for the margins by which the sums pass the limits,
    and then, with the signs of the margins' totals, for the sums that pass. See _comparisons.py.
    LEVERAGE_ROUND is asked likewise, and its request is the total of an exchange before those two.
    Its margins are matrices, whose widths are in the answer's description.

    A fit that chooses a shape asks about several designs at once, and SHAPES_ROUND comes before the
    first sum of each. See _shapes.py.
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
    # A site that refuses the fit sends so many margins of 0, and the others' cells can be judged.
    blanks: int = 0
    shapes: str = ""  # In place of the schema, unless the model as written is all that is asked of.
    private: bool = False  # See _budget.py.


@dataclass(frozen=True)
class Answer(_Content):
    """A description with a fingerprint, or sums, or the reason why there are none.

    Under masks, round 1's sum is the number of rows. CELLS_ROUND's are the counts of dropped rows
    and missing cells, and its description is the schema without the levels that nobody has.
    """

    round: int
    description: str = ""
    fingerprint: str = ""
    sums: bytes = b""
    refusal: str = ""
    notes: bytes = b""
    withheld: str = ""  # A line for each query that is withheld or cell that is too small: why.
