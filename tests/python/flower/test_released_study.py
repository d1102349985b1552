"""released_study/ was written by wmlr 0.1.0, and released_masked_study/ by 0.2.0. The fit of each
was killed. Never write them again.

Each study's own private key is left out. The sites' keys are the numbers below.
"""

import shutil
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from fake_grid import FakeGrid, assert_same_fit, local_fit

import wmlr
from wmlr.flower._keys import public_form, site_key
from wmlr.flower._study import Invitation, Study

KEYS = {"east": 1, "north": 2}
MASKED_SITES = KEYS | {"west": 3}
FLAGS = ["--formula", "y ~ x1 + ward", "-k", "1"]
MASKED_FLAGS = [*FLAGS, "--family", "t", "--df", "5"]


def write_site(folder, site):
    key = ec.derive_private_key(MASKED_SITES[site], ec.SECP256R1())
    (folder / site).mkdir()
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (folder / site / "key").write_bytes(pem)
    rows = (f"{at * at % 17 + MASKED_SITES[site]}.5,{at % 7},{'ab'[at % 2]}\n" for at in range(40))
    (folder / f"{site}.csv").write_text("y,x1,ward\n" + "".join(rows))
    return folder / f"{site}.csv"


@pytest.fixture
def released(tmp_path):
    shutil.copytree(Path(__file__).with_name("released_study"), tmp_path, dirs_exist_ok=True)
    return FakeGrid(tmp_path, {site: write_site(tmp_path, site) for site in KEYS})


@pytest.fixture
def released_masked(tmp_path):
    shutil.copytree(Path(__file__).with_name("released_masked_study"), tmp_path, dirs_exist_ok=True)
    grid = FakeGrid(tmp_path, {site: write_site(tmp_path, site) for site in MASKED_SITES})
    grid.roster = Study.open(tmp_path).roster_for(MASKED_SITES)
    for site in MASKED_SITES:
        grid.start_site(site)
    return grid


def test_its_folder_opens_and_admits_the_same_sites(released, tmp_path):
    study = Study.open(tmp_path)
    keys = {site: public_form(site_key(tmp_path / site).public_key()) for site in KEYS}
    assert study.site_keys([]) == keys
    assert study.roster_for(KEYS) is None
    assert Invitation.read(study.invitation_path).address == "{}:{}".format(*study.listen)


def test_a_roster_keeps_the_fingerprint_that_its_operators_compared(released_masked, tmp_path):
    roster = released_masked.roster
    compared = "634f9d1a 7ee70a5d 2f5ef94a 1e34e13f f43956b2 1148bc7e 39d2c3ab 8981bb90"
    assert roster.fingerprint == compared
    assert roster.levels == {"ward": ["a", "b"]}
    for site in MASKED_SITES:
        registered = tmp_path / "sites" / f"{site}.pub"
        assert (tmp_path / site / "key.pub").read_text() == registered.read_text()
    assert Study.open(tmp_path).write_roster(roster.levels) == roster


@pytest.fixture(params=[("released", FLAGS), ("released_masked", MASKED_FLAGS)])
def killed(request):
    name, flags = request.param
    return request.getfixturevalue(name), flags


def test_its_checkpoint_resumes(killed, tmp_path):
    grid, flags = killed
    assert_same_fit(grid.fit(*flags, "--resume"), local_fit(tmp_path, grid.files.values(), *flags))


def test_its_checkpoint_still_notices_a_changed_cell(killed):
    grid, flags = killed
    path = grid.files["north"]
    path.write_text(path.read_text().replace(".5", ".6", 1))
    with pytest.raises(wmlr.InputError, match="north, round 1: its data has changed"):
        grid.fit(*flags, "--resume")
