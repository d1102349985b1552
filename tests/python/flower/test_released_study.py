"""released_study/ was written by wmlr 0.1.0, whose fit was killed. Never write it again.

The study's own private key is left out. The sites' keys are the numbers below.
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
FLAGS = ["--formula", "y ~ x1 + ward", "-k", "1"]


def write_site(folder, site):
    key = ec.derive_private_key(KEYS[site], ec.SECP256R1())
    (folder / site).mkdir()
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (folder / site / "key").write_bytes(pem)
    rows = (f"{at * at % 17 + KEYS[site]}.5,{at % 7},{'ab'[at % 2]}\n" for at in range(40))
    (folder / f"{site}.csv").write_text("y,x1,ward\n" + "".join(rows))
    return folder / f"{site}.csv"


@pytest.fixture
def released(tmp_path):
    shutil.copytree(Path(__file__).with_name("released_study"), tmp_path, dirs_exist_ok=True)
    return FakeGrid(tmp_path, {site: write_site(tmp_path, site) for site in KEYS})


def test_its_folder_opens_and_admits_the_same_sites(released, tmp_path):
    study = Study.open(tmp_path)
    keys = {site: public_form(site_key(tmp_path / site).public_key()) for site in KEYS}
    assert study.site_keys([]) == keys
    assert study.roster_for(KEYS) is None
    assert Invitation.read(study.invitation_path).address == "{}:{}".format(*study.listen)


def test_its_checkpoint_resumes(released, tmp_path):
    model = released.fit(*FLAGS, "--resume")
    assert_same_fit(model, local_fit(tmp_path, released.files.values(), *FLAGS))


def test_its_checkpoint_still_notices_a_changed_cell(released):
    path = released.files["north"]
    path.write_text(path.read_text().replace(".5", ".6", 1))
    with pytest.raises(wmlr.InputError, match="north, round 1: its data has changed"):
        released.fit(*FLAGS, "--resume")
