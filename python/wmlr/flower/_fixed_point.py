"""Doubles as integers modulo 2^512, whose sums are exact, so that masks cancel to the last bit.

A number is a row of 16 signed digits in base 2^32, lowest first, and its unit is 2^-272. That holds
the fourth moments of columns scaled by 1e±12 with all their precision.
"""

import numpy as np
from numpy.typing import NDArray

DIGITS = 16
DIGIT = np.dtype("<i4")
NUMBER_BYTES = DIGITS * DIGIT.itemsize
LARGEST = 2.0**216  # About 1e65. It leaves room to add millions of sites.
LEAST_SPREAD = 1e-15  # Of a column. Its fourth power is 22 decimal digits above the unit.

Numbers = NDArray[np.float64]
Digits = NDArray[np.int64]

_BITS = 32
_EXPONENTS = _BITS * np.arange(DIGITS) - 272
_PLACES = 2.0**_EXPONENTS
_CLEAR_BITS = 53 + 8  # A double's own, and enough below them that noise changes no rounding.


def to_digits(values: Numbers) -> Digits:
    """Of values that are less than LARGEST in size."""
    whole = np.trunc(values[:, None] / _PLACES)
    whole[:, :-1] -= whole[:, 1:] * 2.0**_BITS
    return whole.astype(np.int64)


def noise_below(values: Numbers, random: NDArray[np.uint32]) -> Digits:
    """Random bits in every place that is too low to matter to each value.

    Without them, the exact total of a large sum and a tiny one would show both.
    """
    highest = np.where(values == 0, _EXPONENTS[0], np.frexp(values)[1] - _CLEAR_BITS)
    dropped = np.clip(_EXPONENTS + _BITS - highest[:, None], 0, _BITS)
    return np.right_shift(random.astype(np.int64), dropped)


def carried(digits: Digits) -> NDArray[np.int32]:
    """The same numbers modulo 2^512, with each digit in [-2^31, 2^31)."""
    places = digits.T.copy()
    for place in range(1, DIGITS):
        places[place] += (places[place - 1] + (1 << _BITS - 1)) >> _BITS
    return places.T.astype(DIGIT, order="C")


def to_values(digits: Digits) -> Numbers:
    terms = carried(digits) * _PLACES
    return np.cumsum(terms, axis=1)[:, -1]  # From the lowest up, which np.sum would not promise.
