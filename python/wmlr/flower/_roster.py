"""The sites whose masks cancel, and the levels that they have agreed on in advance."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from wmlr._errors import InputError

_FORMAT_VERSION = 1
_FEWEST_SITES = 3  # Of two, each could take its own sums from the total and read the other's.
_KEY_BYTES = 32
FEWEST_PEOPLE = 5
_MOST_PEOPLE = 1000


@dataclass(frozen=True)
class Roster:
    keys: Mapping[str, bytes]  # Each site's public key for masks, by its name.
    levels: Mapping[str, Sequence[str]]  # By column.
    min_people: int = FEWEST_PEOPLE  # Whom any total may describe.

    def __post_init__(self) -> None:
        if len(self.keys) < _FEWEST_SITES:
            raise InputError(f"a roster needs at least {_FEWEST_SITES} sites")
        if len({key for key in self.keys.values() if len(key) == _KEY_BYTES}) < len(self.keys):
            raise InputError("each site of a roster needs a key of its own")
        if not FEWEST_PEOPLE <= self.min_people <= _MOST_PEOPLE:
            raise InputError(f"--min-people must be from {FEWEST_PEOPLE} to {_MOST_PEOPLE}")
        for column, levels in self.levels.items():
            if not 2 <= len(set(levels)) == len(levels):
                raise InputError(f"--levels {column}: give two or more levels, each once")

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            fields = json.loads(path.read_bytes())
            if fields["format_version"] != _FORMAT_VERSION:
                raise InputError("it is from a newer release of wmlr")
            keys = {site: bytes.fromhex(key) for site, key in fields["sites"].items()}
            levels = {column: list(map(str, names)) for column, names in fields["levels"].items()}
            return cls(keys, levels, int(fields.get("min_people", FEWEST_PEOPLE)))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(f"{path} is not a file that `wmlr flower roster` made") from None

    def text(self) -> str:
        fields = {
            "format_version": _FORMAT_VERSION,
            "sites": {site: key.hex() for site, key in self.keys.items()},
            "levels": {column: sorted(levels) for column, levels in self.levels.items()},
        }
        if self.min_people != FEWEST_PEOPLE:
            fields["min_people"] = self.min_people
        return json.dumps(fields, indent=2, sort_keys=True) + "\n"

    @cached_property
    def fingerprint(self) -> str:
        """In groups, for operators to read to one another."""
        return hashlib.sha256(self.text().encode()).digest().hex(" ", 4)

    def place_of(self, key: bytes) -> int:
        if key not in self.keys.values():
            raise InputError("the roster does not hold this site's key; see --folder")
        return sorted(self.keys.values()).index(key)

    def describe(self, own_key: bytes | None = None) -> str:
        """Refuses a site's key that the roster lacks."""
        if own_key:
            self.place_of(own_key)
        names = [
            site + " (this site)" * (key == own_key) for site, key in sorted(self.keys.items())
        ]
        limit = f"; --min-people {self.min_people}" * (self.min_people != FEWEST_PEOPLE)
        return f"{', '.join(names)}{limit}; its fingerprint is {self.fingerprint}"


def fingerprint_of(roster: Roster | None) -> str:
    """As a question holds it."""
    return roster.fingerprint if roster else ""
