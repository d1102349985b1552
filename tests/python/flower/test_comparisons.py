"""What the analyst sees of the comparisons that judge the totals."""

import numpy as np
import pytest
from fake_grid import QUICK

import wmlr
from wmlr.flower._comparisons import (
    Notes,
    blind,
    blind_matrices,
    compare_matrices,
    forward_notes,
    read_signs,
    signs_of,
    unblind,
    unblind_matrices,
)

KEY = bytes(32)


def test_the_sites_learn_the_sign_of_each_total():
    shares = np.random.default_rng(1).normal(size=(3, 500))
    shares[:, :20] = 0
    totals = sum(blind(KEY, b"round", share) for share in shares)
    found = unblind(KEY, b"round", read_signs(signs_of(totals)))
    assert np.sign(found).tolist() == np.sign(shares.sum(0)).tolist()


def test_the_analyst_learns_neither_a_sign_nor_a_size_nor_a_place():
    counts = np.repeat([1.0, 4.0], 2000)
    seen = blind(KEY, b"round", counts)
    assert np.mean(seen > 0) == pytest.approx(0.5, abs=0.03)
    assert np.log2(abs(seen)).std() > 15
    marked = np.flatnonzero(blind(KEY, b"round", counts - 1))
    assert np.mean(marked < 2000) == pytest.approx(0.5, abs=0.03)
    assert not np.isin(blind(KEY, b"next round", counts), seen).any()


def test_the_sites_learn_which_total_is_positive_definite():
    spectra = [[1, 2, 3], [1, 2, -1e-9], [2, -1], [1e-9, 1, 1], [1, 1], [-4, 1, 1]]
    widths = [len(spectrum) for spectrum in spectra]
    totals = np.concatenate([np.diag(spectrum).ravel() for spectrum in spectra])
    share = np.concatenate([np.full(width**2, 0.7) for width in widths])
    seen = sum(blind_matrices(KEY, b"round", part, widths) for part in (totals - share, share))
    passes, signs = compare_matrices(seen, "2 2 3 3 3 3")
    found = unblind_matrices(KEY, b"round", read_signs(signs), widths)
    assert not passes
    assert found.tolist() == [1, -1, -1, 1, 1, -1]
    assert compare_matrices(blind_matrices(KEY, b"round", totals[:9], [3]), "3")[0]
    for described in "", "2 2 3", "three":
        with pytest.raises(wmlr.Error, match="malformed"):
            compare_matrices(seen, described)


def test_the_analyst_learns_no_direction_of_a_matrix():
    seen = blind_matrices(KEY, b"round", np.tile(np.diag([1.0, 1, 1, -1]).ravel(), 400), [4] * 400)
    _, vectors = np.linalg.eigh(seen[: 400 * 16].reshape(-1, 4, 4))
    assert (vectors[:, :, 0] ** 2).mean(0) == pytest.approx([0.25] * 4, abs=0.05)


def test_notes_give_all_sites_one_key_and_hide_their_numbers():
    pair = {frozenset(names): names.encode() * 16 for names in ("ab", "ac", "bc")}
    notes = {
        site: Notes(site.encode(), [pair[frozenset(site + peer)] for peer in "abc" if peer != site])
        for site in "abc"
    }
    sealed = {site: notes[site].seal("fit", np.array([ord(site), 0.25])) for site in "abc"}
    inboxes = forward_notes(sealed)
    opened = {site: notes[site].open("fit", inboxes[site]) for site in "abc"}
    assert len({key for key, _ in opened.values()}) == 1
    assert [numbers[0] for numbers in opened["b"][1]] == [ord("a"), ord("c")]
    assert np.array([0.25]).tobytes() not in b"".join(sealed.values())
    for fit, inbox in ("another", inboxes["a"]), ("fit", inboxes["b"]), ("fit", b""):
        with pytest.raises(wmlr.InputError, match="notes are missing or damaged"):
            notes["a"].open(fit, inbox)


def test_a_site_sends_no_sum_without_the_signs(masked):
    masked.fit(*QUICK)
    site, last, _ = masked.traffic[-1]
    question = type(last)(**vars(last) | {"signs": b""})
    assert masked.ask(site, question).refusal == "the message is malformed"
