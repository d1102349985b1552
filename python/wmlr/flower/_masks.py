"""Pairwise masks, which hide each site's sums and cancel in the total over a roster.

Each pair of sites shares a secret by X25519. For each question, HKDF turns it into a key, and
ChaCha20 stretches the key into one mask for each number. One site adds the masks, and the other
subtracts them. A round waits for every site, so no mask ever has to be recovered. The arithmetic
is in src/engine/sites/fixed_point.hpp.
"""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from wmlr import _core
from wmlr._errors import InputError
from wmlr.flower._comparisons import (
    Notes,
    blind,
    blind_matrices,
    read_signs,
    unblind,
    unblind_matrices,
    uniforms,
)
from wmlr.flower._keys import derive_key, random_stream
from wmlr.flower._protocol import LARGEST_PAYLOAD, Numbers, Question, pack, unpack
from wmlr.flower._roster import Roster
from wmlr.flower._sent_log import append_durably

_BATCH = 1024  # Numbers at a time, whose masks stay in the cache.
_DIGEST = 32


def _subject(roster: Roster, question: Question) -> bytes:
    """A digest of all that every site is asked alike. Masks cancel only if it is the same."""
    texts = roster.fingerprint, question.fit, str(question.round), str(question.margins)
    parts = [text.encode() for text in (*texts, question.specification)]
    parts += [question.schema.encode(), question.shapes.encode()]
    digests = [hashlib.sha256(part).digest() for part in (*parts, question.request, question.signs)]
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


def _require_room(count: int) -> None:
    if count > (most := LARGEST_PAYLOAD // _core.masked_number_bytes):
        raise InputError(f"the request asks for over {most} masked numbers")


class _Ledger:
    """Two answers under one mask would show their difference, so each mask's first is recorded.

    A record is the digest of a subject, then that of its answer.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._answers: dict[bytes, bytes] = {}
        path.touch(0o600)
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
        peers = [peer for _, peer in sorted(roster.keys.items()) if peer != own]
        secrets = {peer: _pair_secret(key, peer) for peer in peers}
        self._adding = [secrets[peer] for peer in peers if own < peer]
        self._subtracting = [secrets[peer] for peer in peers if own > peer]
        self.notes = Notes(self._own_secret, list(secrets.values()))

    def _blinding(self, question: Question) -> tuple[bytes, bytes]:
        """The key and the subject of the exchange in which the question's margins were asked."""
        key, _ = self.notes.open(question.fit, question.notes)
        return key, _subject(self._roster, replace(question, margins=True, signs=b""))

    def hide_margins(self, question: Question, margins: Numbers) -> bytes:
        return self.hide(question, blind(*self._blinding(question), margins))

    def hide_blanks(self, question: Question) -> bytes:
        _require_room(question.blanks)
        return self.hide_margins(question, np.zeros(question.blanks))

    def signs(self, question: Question) -> Numbers:
        """Of the totals of the margins that the same question asked for before."""
        return unblind(*self._blinding(question), read_signs(question.signs))

    def hide_outline(self, question: Question, moments: Numbers, counts: Numbers) -> bytes:
        """The sites will see its total. So each column's three sums get a secret weight, without
        which the difference of two columns could be one person's."""
        purpose = b"outline " + _subject(self._roster, question)
        weights = 1 + uniforms(self._own_secret, purpose, len(moments) // 3)
        return self.hide_margins(question, np.concatenate([moments * weights.repeat(3), counts]))

    def total_outline(self, question: Question) -> Numbers:
        return unblind(*self._blinding(replace(question, request=b"")), unpack(question.request))

    def hide_matrices(self, question: Question, entries: Numbers, widths: list[int]) -> bytes:
        return self.hide(question, blind_matrices(*self._blinding(question), entries, widths))

    def signs_of_matrices(self, question: Question, widths: list[int]) -> Numbers:
        return unblind_matrices(*self._blinding(question), read_signs(question.signs), widths)

    def hide(self, question: Question, sums: Numbers) -> bytes:
        """A NaN, which is a sum withheld, goes as zeros. The others' masks then never cancel."""
        _require_room(len(sums))
        subject = _subject(self._roster, question)
        content = hashlib.sha256(pack(sums)).digest()
        # The noise depends on the sums alone, so a fit that is run again has the same totals.
        noise = random_stream(self._own_secret, b"noise " + content)
        adding = [random_stream(secret, b"mask " + subject) for secret in self._adding]
        subtracting = [random_stream(secret, b"mask " + subject) for secret in self._subtracting]
        hidden = []
        for first in range(0, len(sums), _BATCH):
            batch = sums[first : first + _BATCH]
            zeros = bytes(len(batch) * _core.masked_number_bytes)
            added = [mask.update(zeros) for mask in adding]
            subtracted = [mask.update(zeros) for mask in subtracting]
            hidden.append(_core.masked(batch, noise.update(zeros), added, subtracted))
        self._ledger.spend(subject, content)
        return b"".join(hidden)
