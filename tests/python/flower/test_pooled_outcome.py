import numpy as np
import pytest
from pooled_study import PooledStudy

import wmlr


@pytest.fixture(params=[False, True], ids=["plain", "masked"])
def study(request, tmp_path, monkeypatch):
    """With so much noise that many people's class is in doubt."""
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    study = PooledStudy(tmp_path, request.param)
    rng = np.random.default_rng(1)
    study.change_rows(lambda row: {"y": row["y"] + 2.5 * rng.normal()})
    study.fit_here("y ~ x1 + x2", 2, "--starts", 4)
    return study


def test_sums_give_the_means_of_the_pooled_rows_and_about_their_errors(study):
    study.change_rows(lambda row: {"age": "NA" if row["x1"] * 1e6 % 1 < 0.2 else row["age"]})
    for column in "age", "sex", "ward":
        pooled, local = study.outcome(column), study.outcome_here(column)
        assert (pooled["levels"], pooled["df"]) == (local["levels"], local["df"])
        for key in "means", "uncorrected", "observations":
            np.testing.assert_allclose(pooled[key], local[key], rtol=1e-6)
        # Sites send no sums of fourth powers, so the model supplies the variance within a class.
        np.testing.assert_allclose(pooled["std_errors"], local["std_errors"], rtol=0.1)
    corrected = study.profile("age")["age", "", "mean"][1:]
    assert corrected == pytest.approx(study.outcome_here("age")["means"])


ADJUST = ["--adjust", "visit", "--adjust", "ward"]


def confound(study):
    """`visit` differs between the classes, and adds to `age` and to the chance of being a man."""
    rng = np.random.default_rng(2)
    study.change_rows(lambda row: {"visit": row["class"] + rng.normal()})
    study.change_rows(lambda row: {"age": row["age"] + 9 * row["visit"] + 5 * ("b" in row["ward"])})
    study.change_rows(lambda row: {"sex": "fm"[int(rng.logistic() < row["visit"] / 2 - 0.7)]})


def test_sums_give_the_adjusted_means_of_the_pooled_rows(study):
    confound(study)
    study.change_rows(lambda row: {"visit": "NA" if row["x1"] * 1e6 % 1 < 0.2 else row["visit"]})
    pooled, local = study.outcome("age", *ADJUST), study.outcome_here("age", *ADJUST)
    assert np.ptp(pooled["means"]) < np.ptp(study.outcome("age")["means"]) - 5
    for key in "means", "uncorrected", "observations":
        np.testing.assert_allclose(pooled[key], local[key], rtol=1e-6)
    np.testing.assert_allclose(pooled["std_errors"], local["std_errors"], rtol=0.1)
    # The rows adjust log odds, and the sums adjust the shares themselves.
    pooled, local = study.outcome("sex", *ADJUST), study.outcome_here("sex", *ADJUST)
    np.testing.assert_allclose(pooled["means"], local["means"], atol=0.01)
    np.testing.assert_allclose(pooled["std_errors"], local["std_errors"], rtol=0.1)


def test_the_products_and_the_profile_do_not_differ_by_a_person_who_lacks_a_covariate(study):
    confound(study)
    study.rows["north"][0]["visit"] = "NA"
    study.save()
    assert study.outcome("age", *ADJUST)["observations"] == pytest.approx(900)
    each = 1 if study.roster else 3
    profile, products = (sum(study.totals()[-n * each :][:each]) for n in (3, 2))
    assert products[0] == pytest.approx(900)
    assert products[1] == pytest.approx(profile[7:9].sum(), abs=1e-6)


def test_no_products_leave_if_two_columns_differ_by_one_person(study):
    study.change_rows(lambda row: {"visit": row["age"] + (row["subject"] == "north-7")})
    with pytest.raises(wmlr.InputError, match=r"withheld the products.*all but alone"):
        study.outcome("age", "--adjust", "visit")
    assert np.isnan(sum(study.totals()[-1 if study.roster else -3 :])).all()


def test_the_only_person_in_doubt_adds_nothing_to_the_overlap(tmp_path):
    study = PooledStudy(tmp_path, False)
    study.change_rows(lambda row: {"y": row["y"] + 60 * row["class"]})
    study.fit_here("y ~ x1 + x2", 2, "--starts", 4)
    person = study.rows["north"][0]
    model = wmlr.load(study.model)
    means = model.coefficients @ [1, person["x1"], person["x2"]]
    person["y"] = means @ model.sigmas[::-1] / model.sigmas.sum()
    study.save()
    assert model.predict(study.files["north"]).probabilities[0].min() > 0.1
    study.outcome("age")
    sums = study.totals()[-2]
    overlap, derivatives = sums[:4].reshape(2, 2), sums[4 + 16 :]
    assert overlap[0, 1] < 1e-100
    assert np.abs(derivatives).max() < 1e-100


def test_an_outcome_needs_the_consent_of_a_profile(study):
    study.start_site("north", "--approve", "y ~ x1 + x2 --column sex")
    assert study.outcome("sex")["levels"] == ["m"]
    with pytest.raises(wmlr.InputError, match="has not approved this model's profile"):
        study.outcome("age")
    with pytest.raises(wmlr.InputError, match="the model uses 'x1'"):
        study.outcome("x1")
