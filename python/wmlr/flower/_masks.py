"""Pairwise masks, which hide each site's sums and cancel in the total over a roster.

Each pair of sites shares a secret by X25519. For each question, HKDF turns it into a key, and
ChaCha20 stretches the key into one mask for each number. One site adds the masks, and the other
subtracts them. A round waits for every site, so no mask ever has to be recovered.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from numpy.typing import NDArray

from wmlr._errors import Error, InputError
from wmlr.flower import _fixed_point as fixed
from wmlr.flower._keys import derive_key
from wmlr.flower._protocol import Numbers, Question, pack
from wmlr.flower._roster import Roster
from wmlr.flower._sent_log import append_durably

_BATCH = 1024  # Numbers at a time, whose digits stay in the cache.
_DIGEST = 32


def _batches(count: int) -> Iterator[slice]:
    return (slice(first, first + _BATCH) for first in range(0, count, _BATCH))


def _stream(key: bytes) -> Callable[[int], NDArray[np.int32]]:
    """Gives the digits of the next so many numbers. A key has one stream, so needs no nonce."""
    cipher = Cipher(algorithms.ChaCha20(key, bytes(16)), mode=None).encryptor()
    return lambda count: _digits_of(cipher.update(bytes(count * fixed.NUMBER_BYTES)))


def _digits_of(packed: bytes) -> NDArray[np.int32]:
    return np.frombuffer(packed, fixed.DIGIT).reshape(-1, fixed.DIGITS)


def _subject(roster: Roster, question: Question) -> bytes:
    """A digest of all that every site is asked alike. Masks cancel only if it is the same."""
    texts = roster.fingerprint, question.fit, str(question.round)
    parts = [text.encode() for text in (*texts, question.specification, question.schema)]
    digests = [hashlib.sha256(part).digest() for part in (*parts, question.request)]
    return hashlib.sha256(b"".join(digests)).digest()


def _pair_secret(key: X25519PrivateKey, peer: bytes) -> bytes:
    """Several public keys give the same X25519 secret, so the keys themselves are mixed in.

    Otherwise a site could enter a twin of another's key, and a third site's two masks would cancel.
    """
    try:
        shared = key.exchange(X25519PublicKey.from_public_bytes(peer))
    except ValueError:
        raise InputError("the roster holds a key that can keep no secret") from None
    both = sorted([key.public_key().public_bytes_raw(), peer])
    return derive_key(shared, b"pair " + b"".join(both))


class _Ledger:
    """Two answers under one mask would show their difference, so each mask's first is recorded.

    A record is the digest of a subject, then that of its answer.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._answers: dict[bytes, bytes] = {}
        path.touch()
        with path.open("r+b") as file:
            while len(record := file.read(2 * _DIGEST)) == 2 * _DIGEST:
                self._answers[record[:_DIGEST]] = record[_DIGEST:]
            file.truncate(file.tell() - len(record))  # Cut short by a crash, so never sent.

    def spend(self, subject: bytes, answer: bytes) -> None:
        if subject not in self._answers:
            append_durably(self._path, subject + answer)
        if self._answers.setdefault(subject, answer) != answer:
            raise InputError(
                "its data has changed since the fit began, or its limits or its machine have, "
                "and no mask may hide two answers"
            )


class Masks:
    """One site's."""

    def __init__(self, roster: Roster, key: X25519PrivateKey, ledger: Path) -> None:
        self._roster = roster
        self._own_secret = key.private_bytes_raw()
        self._ledger = _Ledger(ledger)
        own = key.public_key().public_bytes_raw()
        self._pairs = [
            (np.add if own < peer else np.subtract, _pair_secret(key, peer))
            for peer in roster.keys.values()
            if peer != own
        ]

    def hide(self, question: Question, sums: Numbers) -> bytes:
        """A NaN, which is a sum withheld, goes as zeros. The others' masks then never cancel."""
        withheld = np.isnan(sums)
        values = np.where(withheld, 0, sums)
        if not (np.abs(values) < fixed.LARGEST).all():
            raise InputError("a sum is too large for the masks; rescale the formula's columns")
        subject = _subject(self._roster, question)
        content = hashlib.sha256(pack(sums)).digest()
        self._ledger.spend(subject, content)

        # The noise depends on the sums alone, so a fit that is run again has the same totals.
        noise = _stream(derive_key(self._own_secret, b"noise " + content))
        masks = [
            (apply, _stream(derive_key(secret, b"mask " + subject)))
            for apply, secret in self._pairs
        ]
        hidden = np.empty((len(values), fixed.DIGITS), fixed.DIGIT)
        for batch in _batches(len(values)):
            digits = fixed.to_digits(values[batch])
            digits += fixed.noise_below(values[batch], noise(len(digits)).view(np.uint32))
            for apply, mask in masks:
                apply(digits, mask(len(digits)), out=digits)
            hidden[batch] = fixed.carried(digits)
        hidden[withheld] = 0
        return hidden.tobytes()


def unmask(replies: Iterable[bytes]) -> Numbers:
    """The totals of every site's reply, with NaN where any site withheld its sum."""
    sites = [_digits_of(reply) for reply in replies]
    totals = np.empty(len(sites[0]))
    for batch in _batches(len(totals)):
        digits = np.stack([site[batch] for site in sites])
        withheld = ~digits.any(axis=2).all(axis=0)
        totals[batch] = np.where(withheld, np.nan, fixed.to_values(digits.sum(0, dtype=np.int64)))
    if (np.abs(totals) > len(sites) * fixed.LARGEST).any():
        raise Error("the sites' masks do not cancel, so one of their replies is damaged")
    return totals
