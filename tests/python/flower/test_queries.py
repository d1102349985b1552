"""Single queries, packed by hand as src/engine/sites/request.cpp reads them."""

import dataclasses
import math

import numpy as np
import pytest
from fake_grid import make_rows, write_rows

from wmlr._core import unmasked_totals
from wmlr.flower._comparisons import signs_of

VALUES, GRADIENT, DIAGNOSTICS, TRANSPORT, DUAL = 2, 4, 11, 12, 13
MISFIT, SLICES, RANKS = 16, 17, 19
LINE = {"forms": [0, 0, 1], "class_forms": [0], "scalars": [0]}  # y ~ N(0, 1)


def query(kind, k=1, fraction=1, forms=(), class_forms=(), scalars=(), settings=()):
    lists = [[len(numbers), *numbers] for numbers in (forms, class_forms, scalars, settings)]
    normal_law = [*[0] * 17, 0, 1]  # Last come the ends of a scale, which only a beta law may move.
    return [kind, k, 0, fraction, *normal_law, *np.concatenate(lists), 0]


def asker(grid, *flags):
    """Puts a query on y ~ x1, with centres of 0, to every site."""
    grid.fit("--formula", "y ~ x1", "-k", "1", *flags)
    last = {site: question for site, question, _ in grid.traffic}

    def put(**fields):
        return {
            site: grid.ask(site, dataclasses.replace(asked, **fields))
            for site, asked in last.items()
        }

    def ask(numbers):
        head = np.frombuffer(last["north"].request)[:8]
        request = np.array([*head, 0, 0, *numbers], float).tobytes()
        if grid.roster:
            margins = put(request=request, margins=True, signs=b"")
            if any(answer.refusal for answer in margins.values()):
                return margins
            totals = unmasked_totals([answer.sums for answer in margins.values()])
            return put(request=request, signs=signs_of(totals))
        return put(request=request)

    return ask


def north_sums(ask, numbers):
    answer = ask(numbers)["north"]
    assert not answer.refusal
    return np.frombuffer(answer.sums)


def with_responses(grid, responses, weights=None):
    rows = make_rows("north", len(responses))
    for row, y, weight in zip(rows, responses, weights or [1] * len(rows), strict=True):
        row.update(y=y, x2=weight)
    write_rows(grid.files["north"], rows)
    grid.sites = ["north"]


@pytest.mark.parametrize(("few", "sent"), [(4, 0), (5, 5)])
def test_a_count_of_fewer_people_than_the_limit_is_sent_as_none(grid, few, sent):
    with_responses(grid, [0] * few + [-10] * few + [1] * 30 + [2] * 30 + [3] * 30)
    ask = asker(grid)
    assert north_sums(ask, query(VALUES))[:2].tolist() == [sent, sent]  # Zeros, and negatives.
    diagnostics = north_sums(ask, query(DIAGNOSTICS, **LINE, settings=[5, 100]))
    outliers, residuals = diagnostics[2], diagnostics[23:55]
    assert (outliers, residuals[0], residuals.sum()) == (sent, sent, 90 + 2 * few)


def test_a_heavy_row_does_not_pass_for_many(grid):
    with_responses(grid, [-1] + [1, 2, 3] * 99, [6] + [1] * 297)
    assert north_sums(asker(grid, "--weights", "x2"), query(VALUES))[1] == 0  # The negatives.


@pytest.mark.parametrize(("kind", "mover"), [(TRANSPORT, 0), (DUAL, 0), (DUAL, 1)])
def test_a_transport_class_that_only_one_row_can_have_gets_no_sum(grid, kind, mover):
    rows = make_rows("north", 100)
    write_rows(grid.files["north"], [rows[0] | {"x2": 8}, *rows[1:]])
    grid.sites = ["north"]
    grid.fit("--formula", "y ~ x1", "--class-formula", "~ x2", "-k", "1")
    last = grid.traffic[-1][1]
    for slope, withheld in (0, False), (10, True):
        lists = {
            "forms": [0, 0, 0, 0.3] * 2 + [0.1, 0, 0, 0.3],
            "class_forms": [0, 0, -6 * slope, slope, 0, 0],
        }
        numbers = query(kind, 3, **lists, scalars=[0] * 3, settings=[2, 1, mover])
        request = np.array([*np.frombuffer(last.request)[:11], *numbers]).tobytes()
        answer = grid.ask("north", dataclasses.replace(last, request=request))
        assert set(np.isnan(np.frombuffer(answer.sums))) == {withheld}


@pytest.mark.parametrize(
    "numbers",
    [
        query(MISFIT, **LINE, settings=[1, 1, 0, 1, 1, 1]),
        query(SLICES, **LINE, settings=[1, 1, 1, 1]),
        query(RANKS, forms=[0, 1, 0], settings=[0]),
    ],
    ids=["misfit", "slices", "ranks"],
)
def test_kinds_that_no_fit_needs_are_refused_even_under_masks(masked, numbers):
    for answer in asker(masked)(numbers).values():
        assert "does not answer that kind of query" in answer.refusal


def test_a_hopeless_candidate_does_not_overflow_the_masks(masked):
    answers = asker(masked)(query(GRADIENT, **LINE | {"forms": [0, 0, 1e40]}))
    assert -math.inf < unmasked_totals([answer.sums for answer in answers.values()])[0] < -1e60


def test_a_dot_cannot_be_given_other_columns_after_the_description(grid):
    grid.fit("--formula", "y ~ . - subject - ward", "-k", "1")
    site, last, _ = grid.traffic[-1]
    changed = dataclasses.replace(last, schema=last.schema.replace('"x2",', ""))
    assert "do not suit the columns" in grid.ask(site, changed).refusal
