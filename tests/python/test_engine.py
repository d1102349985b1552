"""The driver of docs/engine.md, as that page writes it, against wmlr.fit."""

import multiprocessing
import re
import weakref
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wmlr
from wmlr.engine import CheckSession, FitSession, Site

PAGE = (Path(__file__).resolve().parents[2] / "docs/engine.md").read_text()
_from_page = {}
exec(re.search(r"^def drive.*?\n\n", PAGE, re.MULTILINE | re.DOTALL)[0], _from_page)
drive = _from_page["drive"]

pytestmark = pytest.mark.filterwarnings("ignore::wmlr.FitWarning")


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(5)
    g = np.arange(360) // 3
    x = random.normal(size=360)
    y = np.where(g % 3 == 0, 3 - x, 2 * x) + 0.5 * random.normal(size=360)
    level = np.where(g < 40, "a", random.choice(["b", "c"], size=360))
    return pd.DataFrame({"y": y, "x": x, "g": g, "w": 1 + g % 4, "f": level})


def parts_of(rows):
    return [rows[:90], rows[90:96], rows[96:]]


def start(formula, rows, **options):
    sites = [Site(formula, part, number=i, **options) for i, part in enumerate(parts_of(rows))]
    return FitSession(formula, [site.description() for site in sites], **options), sites


def assert_same_fit(found, expected):
    assert found.terms == expected.terms
    assert found.log_likelihood == pytest.approx(expected.log_likelihood, abs=1e-6)
    np.testing.assert_allclose(found.coefficients, expected.coefficients, atol=1e-5)
    np.testing.assert_allclose(found.std_errors, expected.std_errors, rtol=1e-4)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + f", {"k": range(1, 4)}),
        ("y ~ poly(x, 2)", {"group": "g"}),
        ("y ~ x + (1 | g)", {}),
        ("y ~ x", {"covariance": "bootstrap", "replicates": 70}),
        ("y ~ scale(x)", {"covariance": "bootstrap", "replicates": 19, "weights": "w"}),
        ("y ~ x", {"covariance": "bootstrap", "replicates": 19, "sampling_weights": "w"}),
        ("y ~ x", {"covariance": "bootstrap", "replicates": 19, "group": "g"}),
    ],
    ids=str,
)
def test_the_driver_gives_the_pooled_fit(rows, formula, options):
    found = drive(*start(formula, rows, threads=1, **options))
    assert_same_fit(found, wmlr.fit(formula, rows, threads=1, **options))


def test_the_driver_gives_the_pooled_test_of_k(rows):
    options = {"k": range(1, 4), "criterion": "bootstrap", "replicates": 19, "starts": 3}
    found, expected = (
        [each["bootstrap_p_value"] for each in model.to_dict()["selection"]]
        for model in (drive(*start("y ~ x", rows, **options)), wmlr.fit("y ~ x", rows, **options))
    )
    assert found == expected and found[1] == 1 / 20


def test_a_table_of_counts_has_the_resamples_of_its_rows(rows):
    options = {"k": 1, "covariance": "bootstrap", "replicates": 19}
    counted = wmlr.fit("y ~ x", rows, weights="w", **options)
    assert_same_fit(counted, wmlr.fit("y ~ x", rows.loc[rows.index.repeat(rows.w)], **options))


def test_the_driver_gives_the_pooled_check(rows):
    model = wmlr.fit("y ~ x", rows)
    sites = [Site(model, part) for part in parts_of(rows)]
    found = drive(CheckSession(model, [site.description() for site in sites]), sites)
    assert found.p_value == pytest.approx(wmlr.check(model, rows).p_value, rel=1e-6)


class Remote:
    """A site in a process of its own."""

    site = None

    def __init__(self, pool, *arguments, **options):
        self.pool = pool
        self.description = pool.submit(Remote.read, *arguments, **options).result

    def answer(self, request):
        return self.pool.submit(Remote.reply, request).result()

    @staticmethod
    def read(*arguments, **options):
        Remote.site = Site(*arguments, **options)
        return Remote.site.description()

    @staticmethod
    def reply(request):
        return Remote.site.answer(request)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_sites_may_be_other_processes(rows):
    options = {"covariance": "bootstrap", "replicates": 19, "threads": 1}
    fork = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(1, fork) as first, ProcessPoolExecutor(1, fork) as second:
        sites = [
            Remote(first, "y ~ x", rows[:200], number=0, **options),
            Remote(second, "y ~ x", rows[200:], number=1, **options),
        ]
        found = drive(FitSession("y ~ x", [site.description() for site in sites], **options), sites)
    assert_same_fit(found, wmlr.fit("y ~ x", rows, **options))


def test_new_sites_and_a_new_session_take_over_at_any_round(rows):
    options = {"covariance": "bootstrap", "replicates": 19, "starts": 2, "threads": 1}
    session, sites = start("y ~ scale(x)", rows, **options)
    replayed, _ = start("y ~ scale(x)", rows, **options)
    while not session.done:
        request = session.request()
        assert replayed.request() == request
        total = sum(site.answer(request) for site in sites)
        _, fresh = start("y ~ scale(x)", rows, **options)
        np.testing.assert_array_equal(sum(site.answer(request) for site in fresh), total)
        session.accept(total)
        replayed.accept(total)
    assert replayed.result().to_json() == session.result().to_json()


def test_a_drivers_mistakes_get_clear_errors(rows):
    session, sites = start("y ~ x", rows, k=2)
    descriptions = [site.description() for site in sites]
    request = session.request()
    for mistake, message in [
        (lambda: FitSession("y ~ x", descriptions, weights="w"), "site 0 read its rows for"),
        (lambda: FitSession("y ~ x", descriptions[1:], covariance="bootstrap"), "has the number 1"),
        (lambda: FitSession("y ~ x", []), "at least one site"),
        (lambda: FitSession("y ~ x", [request]), "malformed"),
        (lambda: sites[0].answer(request[:-1]), "malformed"),
        (lambda: sites[0].answer("text"), "must be bytes"),
        (lambda: session.accept([1.0]), "do not answer"),
        (lambda: session.accept([site.answer(request) for site in sites]), "the sum of"),
        (lambda: sites[0].answer(start("y ~ f", rows, k=2)[0].request()), "make a new site"),
        (session.result, "not done"),
    ]:
        with pytest.raises(wmlr.InputError, match=message):
            mistake()
    with pytest.raises(TypeError, match="no argument 'kk'"):
        Site("y ~ x", rows, kk=2)
    drive(session, sites)
    with pytest.raises(wmlr.InputError, match="is done"):
        session.request()


def test_a_site_lets_go_of_its_columns_once_it_has_its_last_design(lines):
    X, y, _ = lines
    column = X[:, 0].copy()
    held = weakref.ref(column)
    site = Site("y ~ x", {"y": y, "x": column}, k=1)
    del column
    session = FitSession("y ~ x", [site.description()], k=1)
    assert held() is not None
    while not session.done:
        session.accept(site.answer(session.request()))
    assert held() is None
    np.testing.assert_allclose(session.result().coefficients[0], np.polyfit(X[:, 0], y, 1)[::-1])
