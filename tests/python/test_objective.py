import numpy as np
import pytest

import wmlr


def test_the_wasserstein_objective_gives_the_closed_form():
    random = np.random.default_rng(1)
    x = random.normal(size=2000)
    data = {"x": x, "y": 2 * x + np.resize([-1, 1], 2000) + 0.005 * random.normal(size=2000)}
    model = wmlr.fit("y ~ x", data, 1, objective="wasserstein")
    assert model.sigmas[0] == pytest.approx(np.sqrt(2 / np.pi), abs=0.01)
    assert model.distance["estimate"] == pytest.approx(np.sqrt(1 - 2 / np.pi), abs=0.01)
    assert model.std_errors is None
    assert wmlr.fit("y ~ x", data, 1).distance is None
    with pytest.raises(wmlr.InputError, match="objective='wasserstein' excludes"):
        wmlr.fit("y ~ x", data, range(1, 3), objective="wasserstein")


@pytest.mark.filterwarnings("ignore::wmlr.FitWarning")
def test_the_published_method_takes_its_k_from_an_anchor(tmp_path):
    random = np.random.default_rng(1)
    x = random.normal(size=900)
    data = {"x": x, "y": np.resize([-5, 0, 5], 900) * x + random.normal(size=900)}
    anchor = wmlr.fit("y ~ 0 + x", data, 3)
    anchor.save(tmp_path / "anchor.json")
    for given in (anchor, tmp_path / "anchor.json"):
        model = wmlr.fit("y ~ 0 + x", data, method="wmlr-paper", anchor=given)
        assert np.sort(model.coefficients[:, 0]) == pytest.approx([-5, 0, 5], abs=0.4)
