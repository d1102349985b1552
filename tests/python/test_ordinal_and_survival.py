"""Ordered levels, survival times and the original scale, as Python hands them to the library."""

import numpy as np
import pandas as pd
import pytest

import wmlr

WORDS = ["never", "sometimes", "often"]


@pytest.fixture(scope="module")
def visits():
    random = np.random.default_rng(1)
    x = random.normal(size=200)
    life = np.exp(1 + x / 2 + random.normal(size=200) / 2)
    return pd.DataFrame(
        {
            "x": x,
            "grade": np.digitize(x + random.logistic(size=200), [-1, 1]) + 1,
            "life": life,
            "time": np.minimum(life, 4),
            "died": life < 4,
        }
    )


def test_ordered_categories_and_listed_levels_fit_as_their_ranks_do(visits):
    def fit(grade, **options):
        frame = visits.assign(grade=grade)
        model = wmlr.fit("grade ~ x", frame, k=1, family="ordinal-logit", **options)
        return model.predict(frame).log_likelihood

    words = np.array(WORDS)[visits.grade - 1]
    expected = fit(visits.grade)
    np.testing.assert_array_equal(fit(pd.Categorical(words, WORDS, ordered=True)), expected)
    np.testing.assert_array_equal(fit(words, levels=WORDS), expected)
    np.testing.assert_array_equal(fit(4 - visits.grade, levels=[3, 2, 1]), expected)
    np.testing.assert_array_equal(fit(visits.grade.astype("category")), expected)
    with pytest.raises(wmlr.InputError, match="from the lowest up in levels"):
        fit(pd.Categorical(words))


def test_thresholds_are_among_the_shapes(visits):
    model = wmlr.fit("grade ~ x", visits, k=1, family="ordinal-logit")
    assert model.levels == ["1", "2", "3"]
    assert model.shapes["threshold_2"] == pytest.approx([2], abs=0.4)


def test_times_censored_at_one_point_are_a_tobit_model(visits):
    times = wmlr.fit("Surv(time, died) ~ x", visits, k=1, family="lognormal")
    capped = wmlr.fit("life ~ x", visits, k=1, family="lognormal", upper_limit=4)
    assert times.log_likelihood == pytest.approx(capped.log_likelihood, abs=1e-6)


def test_a_logged_response_is_predicted_in_its_own_units(visits):
    model = wmlr.fit("log(life) ~ x", visits, k=1)
    expected = np.exp(model.predict(visits).mean + model.sigmas[0] ** 2 / 2)
    np.testing.assert_allclose(model.predict(visits, original_scale=True).mean, expected)
    curve = model.curves("x", lowest=visits.x[0], highest=visits.x[0], original_scale=True)
    assert curve.to_dict()["mean"][0] == pytest.approx(expected[0])
