"""The rounds of a fit so far. A session's course depends on the sums alone, so they are its state.

The file is a line of JSON, then one record for each round from the second on:

    count of bytes (8, little-endian) | SHA-256 of the question | nonce (12) | the sealed sums

The sums of two candidates can differ by one person, so they are sealed with ChaCha20-Poly1305. Its
key comes from the sites' fingerprints, of which the file has only digests. So nobody can read the
file unless every site, with its data unchanged, answers round 1 again.

Records are only appended. One that a crash has torn is dropped, and its round is asked again.
They are looked up by question, so other options, or another release, reuse those that they can.
"""

import hashlib
import json
import os
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from wmlr._errors import InputError

_FORMAT = "wmlr checkpoint"
_VERSION = 2
_COUNT = 8
_DIGEST = 32
_NONCE = 12


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _hex_digest(text: str) -> str:
    return _digest(text.encode(errors="replace")).hex()


@dataclass
class Header:
    specification: str
    fit: str = field(default_factory=lambda: secrets.token_hex(16))
    digests: dict[str, str] = field(default_factory=dict)  # Of the fingerprints in a file.
    fingerprints: dict[str, str] = field(default_factory=dict)  # They are never stored.

    def recognises(self, site: str, fingerprint: str) -> bool:
        """Takes note of it, and tells whether it is the one with which the site began the fit."""
        digest = _hex_digest(self.fingerprints.setdefault(site, fingerprint))
        return self.digests.get(site, digest) == _hex_digest(fingerprint)

    def cipher(self) -> ChaCha20Poly1305:
        secret = json.dumps([_FORMAT, self.fit, self.fingerprints], sort_keys=True)
        return ChaCha20Poly1305(_digest(secret.encode()))

    def line(self) -> bytes:
        fields = {
            "format": _FORMAT,
            "format_version": _VERSION,
            "specification": self.specification,
            "fit": self.fit,
            "digests": {site: _hex_digest(text) for site, text in self.fingerprints.items()},
        }
        return json.dumps(fields).encode() + b"\n"


def _parse_header(line: bytes, path: Path) -> tuple[Header, int]:
    """With its version. Version 1 has the fingerprints themselves, and rounds that none asks."""
    newer = False
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        fields = json.loads(line)
        if fields["format"] == _FORMAT:
            version = fields["format_version"]
            newer = version > _VERSION
            if version == 1:
                digests = {site: _hex_digest(text) for site, text in fields["fingerprints"].items()}
            else:
                digests = {site: str(text) for site, text in fields["digests"].items()}
            if not newer:
                return Header(str(fields["specification"]), str(fields["fit"]), digests), version
    cause = "from a newer release of wmlr" if newer else "not a checkpoint"
    raise InputError(f"{path} is {cause}")


class Checkpoint:
    def __init__(self, path: Path, header: Header) -> None:
        self.path = path
        self.header = header
        self._resumed = False
        self._end = 0  # Of the last whole record.
        self._unused: dict[bytes, tuple[int, int]] = {}  # The offset and length of earlier sums.

    @property
    def unused_rounds(self) -> int:
        return len(self._unused)

    @classmethod
    def begin(cls, path: Path, specification: str) -> Self:
        if path.exists():
            raise InputError(f"{path} exists; pass --resume to go on with that fit, or delete it")
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"--checkpoint: cannot write in {path.parent}")
        return cls(path, Header(specification))

    @classmethod
    def resume(cls, path: Path, specification: str, sites: list[str]) -> Self:
        if not path.is_file():
            raise InputError(f"--resume: there is no checkpoint at {path}")
        with path.open("rb") as file:
            line = file.readline(1 << 24)
        header, version = _parse_header(line, path)
        if header.specification != specification:
            raise InputError(f"{path} is for another model: {header.specification}")
        if header.digests.keys() != set(sites):
            raise InputError(f"{path} is for other sites: {', '.join(header.digests)}")
        checkpoint = cls(path, header)
        checkpoint._resumed = True
        if version == _VERSION:
            checkpoint._index(len(line))
        return checkpoint

    def _index(self, start: int) -> None:
        self._end = start
        size = self.path.stat().st_size
        with self.path.open("rb") as file:
            file.seek(start)
            while len(head := file.read(_COUNT + _DIGEST)) == _COUNT + _DIGEST:
                length = int.from_bytes(head[:_COUNT], "little")
                if not _NONCE < length <= size - file.tell():
                    return
                self._unused[head[_COUNT:]] = file.tell(), length
                self._end = file.seek(length, os.SEEK_CUR)

    def replay(self, question: bytes) -> bytes | None:
        """The sums that answered it before the fit was resumed, if any did."""
        asked = _digest(question)
        if (place := self._unused.pop(asked, None)) is None:
            return None
        with self.path.open("rb") as file:
            sealed = os.pread(file.fileno(), place[1], place[0])
        try:
            return self.header.cipher().decrypt(sealed[:_NONCE], sealed[_NONCE:], asked)
        except InvalidTag:
            return None

    def append(self, question: bytes, sums: bytes) -> None:
        asked, nonce = _digest(question), secrets.token_bytes(_NONCE)
        sealed = nonce + self.header.cipher().encrypt(nonce, sums, asked)
        with self.path.open("r+b" if self._end or self._resumed else "xb") as file:
            file.seek(self._end)
            if not self._end:
                file.write(self.header.line())
            file.write(len(sealed).to_bytes(_COUNT, "little") + asked + sealed)
            file.truncate()
            os.fsync(file.fileno())
            self._end = file.tell()

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
