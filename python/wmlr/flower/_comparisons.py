"""Comparisons of totals with 0, whose results the sites learn and the analyst does not.

In round 1 each site seals a note for every other site, with its share of a key. So the sites of a
roster have one key that the analyst lacks. To compare, they all shuffle their numbers in the same
way, and multiply each by the same random factor of either sign. The products travel under masks.
The analyst adds them and sends back only the signs, from which the sites undo the blinding.
"""

import hashlib
import os
from collections.abc import Mapping, Sequence

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from wmlr._errors import InputError
from wmlr.flower._keys import derive_key, random_stream
from wmlr.flower._protocol import Numbers, pack, unpack

_SHARE = 32
_NONCE = 12
_LARGEST_EXPONENT = 64  # Of a factor, in base 2. src/engine/sites/limits.cpp leaves room for it.


class Notes:
    """One site's. `pair_secrets` are in the order of the other sites' names."""

    def __init__(self, own_secret: bytes, pair_secrets: Sequence[bytes]) -> None:
        self._own_secret = own_secret
        self._ciphers = [ChaCha20Poly1305(derive_key(secret, b"notes")) for secret in pair_secrets]

    def _share(self, fit: str) -> bytes:
        return derive_key(self._own_secret, b"share " + fit.encode())

    def seal(self, fit: str, numbers: Numbers) -> bytes:
        """A note for each other site in turn, all of one length."""
        text = self._share(fit) + pack(numbers)
        nonces = [os.urandom(_NONCE) for _ in self._ciphers]
        return b"".join(
            nonce + cipher.encrypt(nonce, text, fit.encode())
            for nonce, cipher in zip(nonces, self._ciphers, strict=True)
        )

    def open(self, fit: str, notes: bytes) -> tuple[bytes, list[Numbers]]:
        """The key of this fit, and each other site's numbers."""
        try:
            texts = [
                cipher.decrypt(note[:_NONCE], note[_NONCE:], fit.encode())
                for note, cipher in zip(
                    _split(notes, len(self._ciphers)), self._ciphers, strict=True
                )
            ]
        except (InvalidTag, ValueError):
            raise InputError("the other sites' notes are missing or damaged") from None
        shares = sorted([self._share(fit), *(text[:_SHARE] for text in texts)])
        return hashlib.sha256(b"".join(shares)).digest(), [unpack(text[_SHARE:]) for text in texts]


def _split(notes: bytes, count: int) -> list[bytes]:
    size = len(notes) // count
    return [notes[place * size :][:size] for place in range(count)]


def forward_notes(sealed: Mapping[str, bytes]) -> dict[str, bytes]:
    """For the analyst: the notes that each site is to get, from those that each site has sealed."""
    inboxes = dict.fromkeys(sorted(sealed), b"")
    for sender in inboxes:
        others = [site for site in inboxes if site != sender]
        for site, note in zip(others, _split(sealed[sender], len(others)), strict=True):
            inboxes[site] += note
    return inboxes


def _blinding(key: bytes, subject: bytes, count: int) -> tuple[np.ndarray, Numbers]:
    words = np.frombuffer(random_stream(key, b"blind " + subject).update(bytes(16 * count)), "<u8")
    order, bits = np.argsort(words[:count], kind="stable"), words[count:]
    # These steps are exact, so every site gets the same factor on any processor.
    mantissas = 1 + (bits >> 12).astype(float) / 2.0**52
    exponents = ((bits >> 1) % _LARGEST_EXPONENT).astype(int)
    return order, np.ldexp(np.where(bits & 1, mantissas, -mantissas), exponents)


def blind(key: bytes, subject: bytes, numbers: Numbers) -> Numbers:
    order, factors = _blinding(key, subject, len(numbers))
    return np.asarray(numbers[order] * factors)


def signs_of(totals: Numbers) -> bytes:
    return np.sign(totals).astype(np.int8).tobytes()


def unblind(key: bytes, subject: bytes, signs: bytes) -> Numbers:
    order, factors = _blinding(key, subject, len(signs))
    plain = np.empty(len(signs))
    plain[order] = np.frombuffer(signs, np.int8) * np.sign(factors)
    return plain
