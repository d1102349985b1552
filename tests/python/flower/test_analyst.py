"""`wmlr.flower.fit`, with a process for each site, on loopback."""

import pytest
from fake_grid import COLUMNS, FORMULA, assert_same_fit, pooled_fit

import wmlr
import wmlr.flower


def test_a_masked_fit_is_the_pooled_one_and_prints_nothing(study, capfd):
    study.study.write_roster({"ward": ["ward-a", "ward-b", "ward-c"]})
    for site, path in study.files.items():
        study.start_site(site, path, "--columns", *COLUMNS, "--threads", "1")
    options = {"group": "subject", "local_groups": True, "covariance": "adjusted"}
    model = wmlr.flower.fit(FORMULA[1], study.study.folder, 2, deadline=120, **options)
    assert capfd.readouterr() == ("", "")
    flags = "--group", "subject", "--covariance", "adjusted"
    assert_same_fit(
        model.to_dict(), pooled_fit(study.folder, study.files.values(), *FORMULA, *flags)
    )
    assert not (study.study.folder / "checkpoint").exists()


@pytest.mark.parametrize(
    ("options", "error", "reason"),
    [
        ({"covariance": "bootstrap"}, wmlr.InputError, "bootstrap"),
        ({"sites": "south"}, wmlr.InputError, "no site 'south'"),
        ({"deadline": 0}, wmlr.InputError, "deadline is 0"),
        ({"sites": "east", "deadline": 0.1}, wmlr.Error, "east.*no answer"),
        ({"delimiter": ";"}, TypeError, "each site reads its own table"),
        ({"famly": "t"}, TypeError, "famly"),
    ],
)
def test_it_says_what_stops_the_fit(study, options, error, reason):
    with pytest.raises(error, match=reason):
        wmlr.flower.fit("y ~ x1", study.study.folder, 2, **options)
