"""The arithmetic of the masks, against exact sums."""

import dataclasses
import math
from fractions import Fraction

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

import wmlr
from wmlr._core import masked, unmasked_totals
from wmlr.flower._masks import Masks
from wmlr.flower._protocol import Question
from wmlr.flower._roster import Roster

KEYS = {name: X25519PrivateKey.from_private_bytes(name.encode() * 32) for name in "abcd"}
QUESTION = Question("fit", 2, "specification", "schema", "fingerprint", b"request")


def public_key(name):
    return KEYS[name].public_key().public_bytes_raw()


def masks_of(folder, names="abc"):
    roster = Roster({name: public_key(name) for name in names}, {})
    return [Masks(roster, KEYS[name], folder / name) for name in names]


def hide(folder, sums, question=QUESTION):
    sites = masks_of(folder, "abcd"[: len(sums)])
    return [
        site.hide(question, np.array(own, float)) for site, own in zip(sites, sums, strict=True)
    ]


def integers(reply):
    """Each number of a reply, in units of 2^-272, by plain arithmetic."""
    return [int.from_bytes(reply[at : at + 64], "little") for at in range(0, len(reply), 64)]


def looks_uniform(numbers):
    """Whether each of the 512 bits is set in about half of them, to six standard deviations."""
    packed = b"".join((number % 2**512).to_bytes(64) for number in numbers)
    shares = np.unpackbits(np.frombuffer(packed, np.uint8)).reshape(-1, 512).mean(axis=0)
    return np.abs(shares - 0.5).max() < 3 / math.sqrt(len(numbers))


@pytest.mark.parametrize("sites", [3, 4])
def test_the_total_is_the_exact_sum_at_every_scale(tmp_path, sites):
    random = np.random.default_rng(sites)
    sums = random.normal(size=(sites, 3000)) * 10.0 ** random.uniform(-60, 60, 3000)
    exact = np.array([math.fsum(column) for column in sums.T])
    error = np.abs(unmasked_totals(hide(tmp_path, sums)) - exact)
    assert (error <= 2**-52 * np.abs(exact) + 2**-58 * np.abs(sums).max(axis=0)).all()


def test_a_number_is_its_exact_value_with_noise_only_far_below_it():
    sizes = [1.0, 1 - 2.0**-53, 0.1, 2.0**-272, 2.0**-300, 5e-324, 1e-60, 1e60, 2.0**48]
    values = [0.0, *sizes, *(-size for size in sizes)]
    exact = [int(Fraction(value) * 2**272) for value in values]
    quiet, noisy = (
        integers(masked(np.array(values), byte * 64 * len(values), [], []))
        for byte in (b"\0", b"\xff")
    )
    assert quiet == [number % 2**512 for number in exact]
    noise = [2 ** max(number.bit_length() - 61, 0) - 1 for number in exact]
    assert [(high - low) % 2**512 for high, low in zip(noisy, quiet, strict=True)] == noise


def test_lists_of_other_lengths_are_not_added():
    with pytest.raises(wmlr.Error, match="differ in length"):
        masked(np.ones(2), bytes(128), [bytes(64)], [])
    with pytest.raises(wmlr.Error, match="differ in length"):
        unmasked_totals([bytes(128), bytes(127)])


def test_counts_add_exactly(tmp_path):
    counts = np.random.default_rng(0).integers(0, 2 ** np.arange(50), (4, 50))
    assert unmasked_totals(hide(tmp_path, counts)).tolist() == counts.sum(axis=0).tolist()


def test_any_replies_short_of_all_add_up_to_noise(tmp_path):
    a, b, c = map(integers, hide(tmp_path, np.ones((3, 400))))
    for some in [a], [b], [c], [a, b], [a, c], [b, c]:
        assert looks_uniform([sum(parts) for parts in zip(*some, strict=True)])
    assert not looks_uniform([sum(parts) for parts in zip(a, b, c, strict=True)])


def test_a_site_that_enters_a_twin_of_anothers_key_cancels_no_mask(tmp_path):
    """On Curve25519, u and 1/u differ by a point of order 2, so they share every secret."""
    for other in map(public_key, "bcd"):
        twin = pow(int.from_bytes(other, "little"), -1, 2**255 - 19).to_bytes(32, "little")
        secrets = {KEYS["a"].exchange(X25519PublicKey.from_public_bytes(u)) for u in (other, twin)}
        assert len(secrets) == 1
        roster = Roster({"a": public_key("a"), "other": other, "twin": twin}, {})
        reply = Masks(roster, KEYS["a"], tmp_path / "a").hide(QUESTION, np.zeros(400))
        assert looks_uniform(integers(reply))


def test_a_key_whose_secret_anyone_knows_is_refused(tmp_path):
    roster = Roster({"a": public_key("a"), "b": public_key("b"), "c": bytes(32)}, {})
    with pytest.raises(wmlr.InputError, match="can keep no secret"):
        Masks(roster, KEYS["a"], tmp_path / "a")


def test_the_low_digits_of_a_total_do_not_show_a_tiny_sum_beside_large_ones(tmp_path):
    replies = hide(tmp_path, [[1000.5], [3.25], [1e-25]])
    total = sum(integers(reply)[0] for reply in replies) % 2**512
    remainder = float(Fraction(total, 2**272) - Fraction(1003.75))
    assert 1e-22 < remainder < 1e-15


@pytest.mark.parametrize(
    "change",
    [{"fit": "f"}, {"round": 3}, {"specification": "s"}, {"schema": "s"}, {"request": b"r"}, {}],
    ids=str,
)
def test_another_question_or_roster_has_another_mask(tmp_path, change):
    first = masks_of(tmp_path)[0].hide(QUESTION, np.zeros(400))
    site = masks_of(tmp_path)[0]
    if not change:
        site = Masks(
            dataclasses.replace(site._roster, levels={"x": "ab"}), KEYS["a"], tmp_path / "a"
        )
    second = site.hide(dataclasses.replace(QUESTION, **change), np.zeros(400))
    assert looks_uniform([x - y for x, y in zip(integers(first), integers(second), strict=True)])


def test_after_a_restart_a_mask_hides_the_same_answer_or_none(tmp_path):
    first = masks_of(tmp_path)[0].hide(QUESTION, np.array([1.5]))
    with (tmp_path / "a").open("ab") as ledger:
        ledger.write(b"cut short")
    later = dataclasses.replace(QUESTION, round=3)
    masks_of(tmp_path)[0].hide(later, np.array([1.5]))
    assert masks_of(tmp_path)[0].hide(QUESTION, np.array([1.5])) == first
    for question in QUESTION, later:
        with pytest.raises(wmlr.InputError, match="no mask may hide two answers"):
            masks_of(tmp_path)[0].hide(question, np.array([2.5]))


@pytest.mark.parametrize("value", [2.0**216, -1e300, math.inf])
def test_overflow_is_refused(tmp_path, value):
    with pytest.raises(wmlr.InputError, match="too large for the masks"):
        hide(tmp_path, [[value], [0], [0]])


def test_the_largest_sums_still_add(tmp_path):
    most = math.nextafter(2.0**216, 0)
    assert unmasked_totals(hide(tmp_path, [[most, -most]] * 4)).tolist() == [4 * most, -4 * most]


def test_a_sum_that_one_site_withholds_leaves_the_others_masked(tmp_path):
    replies = hide(tmp_path, [[1] + [math.nan] * 400, [2] * 401, [3] * 401])
    totals = unmasked_totals(replies)
    assert totals[0] == 6
    assert np.isnan(totals[1:]).all()
    assert looks_uniform([sum(parts) for parts in zip(*map(integers, replies), strict=True)][1:])


def test_masks_that_do_not_cancel_are_an_error(tmp_path):
    replies = hide(tmp_path, np.ones((3, 2)))
    replies[0] = hide(tmp_path, np.ones((3, 2)), dataclasses.replace(QUESTION, round=9))[0]
    with pytest.raises(wmlr.Error, match="do not cancel"):
        unmasked_totals(replies)
