import numpy as np
import pytest
from fake_grid import (
    COLUMNS,
    FORMULA,
    assert_same_fit,
    local_fit,
    make_rows,
    pooled_fit,
    write_rows,
)
from pooled_study import PooledStudy
from scipy.special import expit

# Each draws a response from the plane that a row lies on, and from its subject's own effect.
DRAWS = {
    "--family t": lambda rng, y, own: y + 0.5 * rng.standard_t(2),
    "--family poisson --offset x1": lambda rng, y, own: rng.poisson(np.exp(1 + y / 3)),
    "--family negative-binomial": lambda rng, y, own: rng.poisson(np.exp(y / 3) * rng.gamma(4, 4)),
    "--family binomial --group subject": lambda rng, y, own: rng.binomial(1, expit(y / 2)),
    "--family poisson --point-mass 0": lambda rng, y, own: (
        rng.poisson(np.exp(2 + y / 3)) * rng.binomial(1, 0.7)
    ),
    "--family ordinal-probit": lambda rng, y, own: np.digitize(y + rng.normal(), [-1, 0, 1]),
    "--family gamma --point-mass 0": lambda rng, y, own: (
        np.exp(y / 3) * rng.gamma(30) * rng.binomial(1, 0.7)
    ),
    "--random ~x1 --group subject": lambda rng, y, own: y + own,
}
DEPENDENT = {
    "--family poisson --random ~1 --random-covariance common --group subject": (
        lambda rng, y, own: rng.poisson(np.exp(2 + y / 3 + own / 4))
    ),
    "--serial x1 --equal-sigma --group subject": lambda rng, y, own: y + own,
}
KEYS = "weight", "coefficients", "std_errors", "sigma", "df", "theta", "random_covariance"


def draw_sites(folder, draw, flags):
    """Gives the words of the fit."""
    rng = np.random.default_rng(1)
    for site, count in ("east", 300), ("north", 200), ("west", 250):
        rows, effects = make_rows(site, count), rng.normal(size=(count // 5, 2)).repeat(5, axis=0)
        for row, (level, slope) in zip(rows, effects, strict=True):
            row["y"] = draw(rng, row["y"], level + 0.5 * slope * row["x1"])
        write_rows(folder / f"{site}.csv", rows, COLUMNS)
    return [*FORMULA, *flags.split(), "-k", "2", "--starts", "3"]


@pytest.mark.parametrize("flags", DRAWS)
def test_each_family_and_random_effects_give_the_pooled_fit_under_masks(masked, tmp_path, flags):
    words = draw_sites(tmp_path, DRAWS[flags], flags)
    words += ["--local-groups"] * ("--group" in words)
    model = masked.fit(*words)
    pooled = pooled_fit(tmp_path, masked.files.values(), *words)
    assert model["converged"] and model["sites"] == 3
    assert model["log_likelihood"] == pytest.approx(pooled["log_likelihood"], rel=0, abs=1e-6)
    for found, wanted in zip(model["components"], pooled["components"], strict=True):
        assert found.keys() == wanted.keys()
        for key in wanted.keys() & KEYS:
            # The classes of these groups are so clear that the sites add noise to the errors.
            rtol = 1e-2 if key == "std_errors" and "--group" in words else 1e-5
            np.testing.assert_allclose(found[key], wanted[key], rtol=rtol, atol=1e-6)


def test_several_responses_with_gaps_give_the_pooled_fit_under_masks(masked, tmp_path):
    rng, files = np.random.default_rng(1), {}
    for site, count in ("east", 300), ("north", 200), ("west", 250):
        rows = make_rows(site, count)
        for row in rows:
            row["x2"] = "" if rng.random() < 0.3 else rng.poisson(3 + 2 * (row["y"] > 0))
        files[site] = write_rows(tmp_path / f"{site}.csv", rows, COLUMNS)
    words = ["--formula", "y ~ x1", "--formula", "x2 ~ 1", "--family", "normal"]
    words += ["--family", "poisson", "-k", "2", "--starts", "3"]
    model = masked.fit(*words)
    pooled = pooled_fit(tmp_path, files.values(), *words)
    assert model["log_likelihood"] == pytest.approx(pooled["log_likelihood"], rel=0, abs=1e-6)
    counts = (fit["other_responses"][0]["components"] for fit in (model, pooled))
    for found, wanted in zip(*counts, strict=True):
        for key in "coefficients", "std_errors":
            np.testing.assert_allclose(found[key], wanted[key], rtol=1e-4)


@pytest.mark.parametrize("flags", ["--family poisson --random ~1", "--serial x1"])
def test_quadrature_and_serial_noise_give_the_pooled_fit_under_masks(masked, tmp_path, flags):
    rng, files = np.random.default_rng(1), {}
    for site in "east", "north", "west":
        rows, levels = make_rows(site, 250), rng.normal(size=50).repeat(5)
        for row, level in zip(rows, levels, strict=True):
            row["y"] = rng.poisson(np.exp(2 + np.sin(row["x1"] + 3 * level) / 3 + level / 4))
        files[site] = write_rows(tmp_path / f"{site}.csv", rows, COLUMNS)
    words = [*FORMULA, *flags.split(), "-k", "1", "--group", "subject", "--local-groups"]
    assert_same_fit(masked.fit(*words), pooled_fit(tmp_path, files.values(), *words), rel=1e-5)


@pytest.mark.parametrize("flags", DEPENDENT)
def test_only_the_limits_part_the_errors_of_clear_classes_from_the_pooled(grid, tmp_path, flags):
    words = [*draw_sites(tmp_path, DEPENDENT[flags], flags), "--local-groups"]
    pooled = pooled_fit(tmp_path, grid.files.values(), *words)
    for site in grid.files:
        grid.start_site(site, "--min-effective-rows", 0)
    assert_same_fit(grid.fit(*words), pooled, rel=1e-5)
    grid.pin_roster()
    # The noise is drawn anew for the last bits of each fit. It moves each of a class's 50 weights
    # by 16%, and so an error by about 0.16 sqrt(3 / 50) = 4%. The manual allows 15%.
    assert_same_fit(grid.fit(*words), pooled, rel=1e-5, errors=0.15)


@pytest.mark.parametrize("masks", [False, True])
def test_survival_times_give_the_pooled_fit_and_pass_its_check(tmp_path, capfd, masks):
    study, rng = PooledStudy(tmp_path, masks), np.random.default_rng(1)

    def survival(row):
        time = np.exp(row["class"] * 1.5 + row["x1"] / 3) * rng.weibull(2)
        end = rng.uniform(2, 50)
        return {"y": min(time, end), "x2": int(time < end)}

    study.change_rows(survival)
    words = ["--formula", "Surv(y, x2) ~ x1", "--family", "weibull", "--starts", "2"]
    pooled = local_fit(tmp_path, study.files.values(), *words)
    assert_same_fit(study.fit(*words), pooled, rel=1e-5)
    assert study.check(capfd)["p_value"] > 0.01


@pytest.mark.parametrize("masks", [False, True])
def test_robust_errors_are_the_pooled_ones(grid, tmp_path, masks):
    rng = np.random.default_rng(1)
    for site, path in grid.files.items():
        rows = make_rows(site, 150)
        write_rows(path, [row | {"y": rng.uniform(-1, 1) * np.exp(row["x1"] / 3)} for row in rows])
    if masks:
        grid.pin_roster()
    words = ["--formula", "y ~ x1", "-k", "1"]
    model = grid.fit(*words)
    assert model["covariance"] == "robust"
    assert_same_fit(model, pooled_fit(tmp_path, grid.files.values(), *words), abs=1e-9)
