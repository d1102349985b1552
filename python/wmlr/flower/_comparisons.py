"""Comparisons of totals with 0, whose results the sites learn and the analyst does not.

In round 1 each site seals a note for every other site, with its share of a key. So the sites of a
roster have one key that the analyst lacks. To compare, they all shuffle their numbers in the same
way, and multiply each by the same random factor of either sign. The products travel under masks.
The analyst adds them and sends back only the signs, from which the sites undo the blinding.

A symmetric matrix M is compared with 0 in the same way. The sites send T M Tᵀ, for a random T that
they share. By Sylvester's law of inertia the total is positive definite just if that of M is. The
analyst can tell that, and roughly how unequal its eigenvalues are, but none of its directions.
"""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from wmlr._errors import Error, InputError
from wmlr.flower._keys import derive_key, random_stream
from wmlr.flower._protocol import Numbers, pack, unpack

_SHARE = 32
_NONCE = 12
_LARGEST_EXPONENT = 64  # Of a factor, in base 2. src/engine/sites/limits.cpp leaves room for it.
_MOST_STRETCH = 8  # Of T in one direction over another. More would hide small eigenvalues.
_LENGTH = 4  # The bytes that give a forwarded note's length.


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
                for note, cipher in zip(_forwarded(notes), self._ciphers, strict=True)
            ]
        except (InvalidTag, ValueError):
            raise InputError("the other sites' notes are missing or damaged") from None
        shares = sorted([self._share(fit), *(text[:_SHARE] for text in texts)])
        return hashlib.sha256(b"".join(shares)).digest(), [unpack(text[_SHARE:]) for text in texts]


def _split(notes: bytes, count: int) -> list[bytes]:
    size = len(notes) // count
    return [notes[place * size :][:size] for place in range(count)]


def _forwarded(inbox: bytes) -> Iterator[bytes]:
    while inbox:
        end = _LENGTH + int.from_bytes(inbox[:_LENGTH])
        yield inbox[_LENGTH:end]
        inbox = inbox[end:]


def forward_notes(sealed: Mapping[str, bytes]) -> dict[str, bytes]:
    """For the analyst: the notes that each site is to get, from those that each site has sealed."""
    inboxes = dict.fromkeys(sorted(sealed), b"")
    for sender in inboxes:
        others = [site for site in inboxes if site != sender]
        for site, note in zip(others, _split(sealed[sender], len(others)), strict=True):
            inboxes[site] += len(note).to_bytes(_LENGTH) + note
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


def unblind(key: bytes, subject: bytes, totals: Numbers) -> Numbers:
    """Given the totals' signs in their place, it gives numbers with the right signs."""
    order, factors = _blinding(key, subject, len(totals))
    plain = np.empty(len(totals))
    plain[order] = totals / factors
    return plain


def signs_of(totals: Numbers) -> bytes:
    return np.sign(totals).astype(np.int8).tobytes()


def read_signs(signs: bytes) -> Numbers:
    return np.frombuffer(signs, np.int8).astype(float)


def uniforms(key: bytes, purpose: bytes, count: int) -> Numbers:
    words = np.frombuffer(random_stream(key, purpose).update(bytes(8 * count)), "<u8")
    return np.asarray((words >> 11) / 2.0**53)


def _transforms(key: bytes, subject: bytes, count: int, width: int) -> Numbers:
    """Each is two rotations about a stretch of each axis."""
    draws = uniforms(key, b"transform " + subject, count * (2 * width + 1) * width)
    draws = draws.reshape(count, -1, width)
    rotations, triangles = np.linalg.qr(draws[:, 1:].reshape(count, 2, width, width) - 0.5)
    rotations = rotations * np.sign(triangles.diagonal(0, 2, 3))[:, :, None]
    return np.asarray((rotations[:, 0] * _MOST_STRETCH ** draws[:, :1]) @ rotations[:, 1])


def _by_width(
    key: bytes, subject: bytes, widths: Sequence[int]
) -> Iterator[tuple[int, np.ndarray, Numbers]]:
    """From the least width up: the places of its matrices, shuffled, and a factor for each."""
    for width in sorted(set(widths)):
        places = np.flatnonzero(np.equal(widths, width))
        order, factors = _blinding(key, b"matrices %d " % width + subject, len(places))
        yield width, places[order], abs(factors)


def _matrices(entries: Numbers, widths: Sequence[int], places: np.ndarray) -> Numbers:
    width = widths[places[0]]
    starts = np.cumsum([0, *np.square(widths)])[places]
    return np.asarray(entries[starts[:, None] + np.arange(width**2)].reshape(-1, width, width))


def blind_matrices(key: bytes, subject: bytes, entries: Numbers, widths: Sequence[int]) -> Numbers:
    """The matrices follow one another in `entries`. They come back in order of width."""
    hidden = []
    for width, places, factors in _by_width(key, subject, widths):
        transforms = _transforms(key, b"%d " % width + subject, len(places), width)
        turned = transforms @ _matrices(entries, widths, places) @ transforms.transpose(0, 2, 1)
        hidden.append((factors[:, None, None] * turned).ravel())
    return np.concatenate(hidden)


def compare_matrices(totals: Numbers, described_widths: str) -> tuple[bool, bytes]:
    """For the analyst: whether every matrix is positive definite, and the signs to send back."""
    try:
        widths = sorted(map(int, described_widths.split()))
    except ValueError:
        widths = []
    sound = widths and widths[0] > 0 and sum(width**2 for width in widths) == len(totals)
    if not (sound and np.isfinite(totals).all()):
        raise Error("a site's margins of leverage are malformed")
    groups = (np.flatnonzero(np.equal(widths, width)) for width in sorted(set(widths)))
    least = np.concatenate(
        [np.linalg.eigvalsh(_matrices(totals, widths, places))[:, 0] for places in groups]
    )
    return bool(least.min() >= 0), signs_of(np.asarray(least, np.float64))


def unblind_matrices(key: bytes, subject: bytes, signs: Numbers, widths: Sequence[int]) -> Numbers:
    """The sign of each matrix's least eigenvalue."""
    if len(signs) != len(widths):
        raise InputError("the message is malformed")
    order = np.concatenate([places for _, places, _ in _by_width(key, subject, widths)])
    return signs[np.argsort(order)]
