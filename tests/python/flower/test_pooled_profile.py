import math

import numpy as np
import pytest
from pooled_study import PooledStudy

import wmlr

PLANES = "y ~ x1 + x2"


@pytest.fixture(params=[False, True], ids=["plain", "masked"])
def study(request, tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    study = PooledStudy(tmp_path, request.param)
    study.fit_here(PLANES, 2)
    return study


def plant(study, column, values, site="north", of_class=2):
    """In people whose class is beyond doubt."""
    clear = [
        row for row in study.rows[site] if row["class"] == of_class and row["x1"] > 0 > row["x2"]
    ]
    for row, value in zip(clear[: len(values)], values, strict=True):
        row[column] = value
    study.save()


def assert_same_table(found, expected, rel=1e-9, abs=None):
    assert list(found) == list(expected)
    for line, numbers in expected.items():
        assert found[line] == pytest.approx(numbers, rel=rel, abs=abs), line


def test_it_is_the_table_of_the_pooled_rows(study):
    study.change_rows(lambda row: {"age": "NA" if row["x1"] * 1e6 % 1 < 0.2 else row["age"]})
    columns = ["age", "sex", "factor(grade)", "visit", "x1", "ward"]
    assert_same_table(study.profile(*columns), study.profile_here(*columns))
    assert "To hide" not in study.profile_text(*columns)
    logged = study.log_of("east")
    assert '"profile": ["age", "sex"' in logged[-1]["specification"]


def test_a_site_may_rename_a_column_or_have_no_value_of_it(study):
    for row in study.rows["west"]:
        row["sex"] = "NA"
    study.save()
    expected = study.profile_here("sex", "age")
    east = study.files["east"]
    east.write_text(east.read_text().replace("age", "years", 1).replace("x1", "dose", 1))
    study.start_site("east", "--rename", "years", "age", "--rename", "dose", "x1")
    assert_same_table(study.profile("sex", "age"), expected)


def test_a_rare_level_is_merged_in_every_class_and_never_named(study):
    plant(study, "ward", ["secret-ward"] * 2)
    table = study.profile("ward")
    assert [level for _, level, _ in table] == ["(other)", "ward-a", "ward-b"]
    assert not any("secret" in str(answer) for _, _, answer in study.traffic)
    assert not any(((sums > 1e-9) & (sums < 4.5) & (sums % 1 > 0)).any() for sums in study.totals())
    assert "(other) of 'ward' holds 'ward-c' and" in study.profile_text("ward")
    study.change_rows(
        lambda row: {} if row["ward"] in ("ward-a", "ward-b") else {"ward": "(other)"}
    )
    assert_same_table(table, study.profile_here("ward"))


def test_a_level_that_one_class_all_but_lacks_leaves_no_count_to_subtract(study):
    study.change_rows(lambda row: {"sex": "m"})
    for site in study.rows:
        plant(study, "sex", ["f"] * 12, site, of_class=1)
    plant(study, "sex", ["f"])
    with pytest.raises(wmlr.InputError, match=r"'sex' cannot be profiled: a class has too few"):
        study.profile("age", "sex")


@pytest.mark.parametrize("column", ["grade", "factor(grade)"])
def test_a_rare_number_cannot_be_solved_for(study, column):
    study.change_rows(lambda row: {"grade": row["grade"] % 2})
    plant(study, "grade", [2, 2, 2])
    with pytest.raises(wmlr.InputError, match=r"'grade' cannot be profiled: .*too few"):
        study.profile(column)


def test_a_number_that_is_one_sites_own_does_not_count_its_few_people(study):
    study.change_rows(lambda row: {"grade": 7 if row["subject"].startswith("north") else 3})
    assert_same_table(study.profile("grade"), study.profile_here("grade"))
    north = study.rows["north"]
    clear = [row for row in north if row["x1"] > 0 > row["x2"]]
    north[:] = [row for row in clear if row["class"] == 1]
    north += [row for row in clear if row["class"] == 2][:2]
    study.save()
    with pytest.raises(wmlr.InputError, match=r"'grade' cannot be profiled: too few"):
        study.profile("grade")


def test_an_outliers_square_is_withheld_and_then_the_mean_too(study, capfd):
    plant(study, "age", [400])
    table = study.profile("age")
    assert table["age", "", "mean"] == pytest.approx(study.profile_here("age")["age", "", "mean"])
    assert all(map(math.isnan, table["age", "", "sd"]))
    assert not any((sums > 340**2).any() for sums in study.totals())
    assert "one person makes up most of a sum of 'age'" in capfd.readouterr().err
    plant(study, "age", [1e6])
    with pytest.raises(
        wmlr.InputError, match="one person makes up most of a class's mean"
    ) as caught:
        study.profile("age")
    assert "logarithm" not in str(caught.value)
    assert not any((sums > 9e5).any() for sums in study.totals())


@pytest.mark.parametrize("column", ["age", "sex"])
def test_one_missing_cell_shows_in_no_mass(study, column):
    def of_column():  # North's, or all the sites'. The last round is of the classes' overlap.
        return study.totals()[:-1] if study.roster else study.totals()[1:-3:3]

    study.profile(column)
    complete = of_column()[-1]
    plant(study, column, ["NA"])
    assert_same_table(study.profile(column), study.profile_here(column), rel=0.01)

    def masses(sums):
        return sums[-6:].reshape(3, 2).sum(0) if column == "sex" else sums[-6:-4]

    for sums in of_column():
        assert np.isnan(sums[-6:]).all() or masses(sums) == pytest.approx(masses(complete))
    assert f"missing cells of '{column}' count as typical" in study.profile_text(column)


def test_two_columns_masses_do_not_differ_by_one_person(study):
    both = {"age": "NA", "visit": "NA"}
    study.change_rows(lambda row: both if row["x1"] * 1e6 % 1 < 0.2 else {})
    next(row for row in study.rows["north"] if row["age"] != "NA")["age"] = "NA"
    study.save()
    study.profile("age", "visit")
    for sums in study.totals():
        age, visit = sums.reshape(2, -1)[:, -6:-4]
        assert np.isnan([age, visit]).all() or age == pytest.approx(visit)


def test_people_are_counted_and_not_their_rows(study):
    study.start_site("north", "--person", "subject")
    plant(study, "ward", ["ward-d"] * 8)
    plant(study, "subject", ["one"] * 8)
    study.profile("ward")
    assert not any("ward-d" in str(answer) for _, _, answer in study.traffic)


def test_each_group_counts_once_and_an_odd_one_does_not_show(tmp_path):
    study = PooledStudy(tmp_path, True, per_subject=3)
    study.fit_here(PLANES, 2, "--group", "subject", "--local-groups")
    columns = ["x1", "age", "sex"]
    noise = {"rel": 0.01, "abs": 0.01}  # These classes are so clear that the sites add some.
    assert_same_table(study.profile(*columns), study.profile_here(*columns), **noise)
    study.rows["north"][0]["y"] = "NA"  # Three times the profile's sum, less the fit's, is its x1.
    study.save()
    assert_same_table(study.profile("age"), study.profile_here("age"), **noise)
    with pytest.raises(wmlr.InputError, match=r"'x1' cannot be profiled: .* differ in their rows"):
        study.profile("x1")


def test_a_column_must_be_offered_and_approved(study):
    with pytest.raises(wmlr.InputError, match="'class' is not among those that it offers"):
        study.profile("age", "class")
    study.start_site("north", "--approve", PLANES)
    with pytest.raises(wmlr.InputError, match="has not approved this model's profile"):
        study.profile("age")
    study.start_site("north", "--approve", f"{PLANES} --column sex --column age")
    assert study.profile("age")
    assert study.fit("--formula", PLANES, "-k", 1)
    with pytest.raises(wmlr.InputError, match="has not approved this model's profile"):
        study.profile("age", "ward")


def test_levels_follow_the_roster(study, capfd):
    study.pin_roster(ward=["ward-a", "ward-b", "ward-c", "ward-z"])
    assert_same_table(study.profile("ward"), study.profile_here("ward"))
    with pytest.raises(wmlr.InputError, match="the roster declares no levels for it"):
        study.profile("sex")
    plant(study, "ward", ["ward-y"])
    with pytest.raises(wmlr.InputError, match="has a level that the roster does not declare"):
        study.profile("ward")
    assert "the roster lacks the level 'ward-y'" in capfd.readouterr().err


def test_a_column_of_labels_or_of_two_types_is_refused(study):
    with pytest.raises(wmlr.InputError, match="'subject' cannot be profiled"):
        study.profile("subject")
    assert not any("north-" in str(answer) for _, _, answer in study.traffic)
    for row in study.rows["west"]:
        row["sex"] = 1
    study.save()
    with pytest.raises(wmlr.InputError, match="numbers at one site and text at another"):
        study.profile("sex")
