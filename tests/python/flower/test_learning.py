"""Terms that learn from the rows, across organisations."""

import json

import numpy as np
import pytest
from fake_grid import assert_same_fit, make_rows, pooled_fit, write_rows

import wmlr
from wmlr import _core

SPLINE = "ns(x2, knots = {}, Boundary.knots = c(-9, 9))"


def test_moments_are_learned_under_masks_and_give_the_pooled_fit(masked, tmp_path):
    terms = f"poly(x1, 3) + {SPLINE.format(0)} + relevel(ward, ref = 'ward-b')"
    flags = ["--formula", f"scale(y) ~ {terms}", "-k", "1", "--covariance", "adjusted"]
    model, pooled = masked.fit(*flags), pooled_fit(tmp_path, masked.files.values(), *flags)
    assert_same_fit(model, pooled)
    for found, wanted in zip(model["schema"]["learned"], pooled["schema"]["learned"], strict=True):
        for key in "centres", "scales":
            assert found[key] == pytest.approx(wanted[key], rel=1e-11)
    own = np.sum([row["x1"] for row in make_rows("east", 150)])
    sent = [a.sums for site, q, a in masked.traffic if (site, q.round) == ("east", 2)][-1]
    logged = np.fromfile(tmp_path / "east/sent.f64")
    assert np.isclose(logged, own, rtol=1e-12).any()
    assert len(sent) == 4 * 64
    assert not np.isclose(np.frombuffer(sent), own).any()


def test_a_moment_that_rests_on_one_row_is_withheld(grid):
    rows = make_rows("east", 150)
    rows[0]["x1"] = 1000
    write_rows(grid.files["east"], rows)
    with pytest.raises(wmlr.FitError, match="site"):
        grid.fit("--formula", "y ~ poly(x1, 2)")
    last = next(answer for site, _, answer in reversed(grid.traffic) if site == "east")
    assert last.round == 2
    assert np.isnan(np.frombuffer(last.sums)).all()


@pytest.mark.parametrize("term", ["ns(x1, df = 3)", "bs(x1, knots = 0)"])
def test_knots_must_be_named_and_a_site_insists(grid, term):
    with pytest.raises(wmlr.InputError, match=r"single rows.*Boundary\.knots"):
        grid.fit("--formula", f"y ~ {term}")
    assert not grid.traffic
    policy = _core.SitePolicy()
    policy.columns = ["y", "x1"]
    asked = json.loads(_core.FlowerFit.parse([b".", b"--formula", b"y ~ x1"]).specification)
    source = _core.Source.file(grid.files["east"], _core.CsvFormat())
    with pytest.raises(wmlr.InputError, match=r"policy refuses.*single rows"):
        _core.GuardedSite(policy, 1).read(source, json.dumps(asked | {"formula": f"y ~ {term}"}))


@pytest.mark.parametrize("term", [SPLINE, "x2 + pmin(x2, {})"])
def test_a_piece_with_few_rows_is_a_small_level(grid, term):
    knot = sorted(row["x2"] for row in make_rows("east", 150))[-2] - 1e-9
    with pytest.raises(wmlr.InputError, match="has a level with fewer than 5 people"):
        grid.fit("--formula", f"y ~ {term.format(knot)}")
