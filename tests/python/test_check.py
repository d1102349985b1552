import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import wmlr


def two_lines(seed, n=1500, slope=1.0):
    random = np.random.default_rng(seed)
    x, z, noise = random.normal(size=(3, n))
    y = np.where(random.random(n) < 0.6, 1 + 2 * x, -1 - x) + slope * z + noise
    return pd.DataFrame({"y": y, "x": x, "z": z})


@pytest.fixture(scope="module")
def model():
    return wmlr.fit("y ~ x + z", two_lines(1), 2)


def test_a_right_model_passes_on_its_own_rows_and_on_most_new_ones(model):
    own, *new = (wmlr.check(model, two_lines(seed)) for seed in range(1, 7))
    assert own.fitting_data
    assert own.findings == []
    assert str(own).startswith("No misfit was found")
    assert not any(result.fitting_data for result in new)
    assert np.median([result.p_value for result in new]) > 0.05


def test_drift_is_named_and_measured(model):
    # Every response moves by z, whose root mean square is 1.
    result = wmlr.check(model, two_lines(2, slope=2))
    assert (result.findings[0].kind, result.findings[0].term) == ("line", "z")
    assert result.distance == pytest.approx(1, abs=0.1)


def test_remedies_name_arguments():
    result = wmlr.check(wmlr.fit("y ~ x + z", two_lines(1), 1), two_lines(1))
    assert "k=2" in str(result)
    assert "-k" not in str(result) + "".join(finding.remedy for finding in result.findings)


def test_sites_files_and_the_command_agree(model, tmp_path):
    rows = two_lines(2, slope=1.3)
    pooled = wmlr.check(model, rows)
    split = wmlr.check(model, [rows[:500], rows[500:]])
    assert split.to_dict()["statistic"] == pytest.approx(pooled.to_dict()["statistic"])
    paths = tmp_path / "model.json", tmp_path / "rows.csv"
    model.save(paths[0])
    rows.to_csv(paths[1], index=False)
    command = [sys.executable, "-m", "wmlr", "check", *paths, "--json"]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert printed == wmlr.check(*paths).to_dict() == pooled.to_dict()


def test_the_report_takes_the_verdict(model, tmp_path):
    result = pickle.loads(pickle.dumps(wmlr.check(model, two_lines(1))))
    assert "No misfit" not in model.report()
    assert "No misfit" in model.report(check=result)
    assert result.report(tmp_path / "check.html") == (tmp_path / "check.html").read_text()


def test_new_rows_need_the_response(model):
    with pytest.raises(wmlr.InputError, match="'y'"):
        wmlr.check(model, two_lines(2).drop(columns="y"))
