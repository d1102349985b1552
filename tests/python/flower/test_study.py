import importlib.util
import json
import socket
import stat
import tomllib
from pathlib import Path

import pytest

import wmlr
from wmlr import _core
from wmlr.flower import _command
from wmlr.flower._keys import read_public_key, site_key
from wmlr.flower._study import Study


def flower(line):
    return _command.main(["flower", *line.split()])


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    for site in "north", "south":
        Path(site).mkdir()
        site_key(Path(site))
    Path("data.csv").write_text("y,x\n")
    with socket.socket() as taken:  # So that a command that gets too far reaches no one.
        taken.bind(("127.0.0.1", 0))
        assert flower(f"init study --address 127.0.0.1:{taken.getsockname()[1]}") == 0
        assert flower("register study north north/key.pub") == 0
        yield


def test_private_keys_stay_private():
    for path in "study/key", "north/key":
        assert stat.S_IMODE(Path(path).stat().st_mode) == 0o600
    assert "PRIVATE" not in Path("study/invitation.json").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("init study --address 127.0.0.1:9", "not empty"),
        ("init new --address 127.0.0.1", "not HOST:PORT"),
        ("init new --address 127.0.0.1:70000", "not HOST:PORT"),
        ("register north south south/key.pub", "not a study"),
        ("register study ../south south/key.pub", "cannot name a site"),
        ("register study north south/key.pub", "name is registered already"),
        ("register study south north/key.pub", "key is registered already"),
        ("register study south south/key", "not a site's key.pub"),
        ("register study south absent.pub", "absent.pub: No such file"),
        ("fit study", "--formula is required"),
        ("fit study --formula y~", "formula"),
        ("fit study --formula y~x --site south", "no site 'south'; the sites are north"),
        ("fit study --formula y~x --deadline 0", "--deadline"),
        ("fit study --formula y~x --resume", "no checkpoint"),
        ("fit study --formula y~x --checkpoint absent/file", "--checkpoint"),
        ("fit study --formula y~x -o absent/model.json", "absent/model.json"),
        ("check study", "or --formula to rehearse"),
        ("roster study", "at least 3 sites"),
        ("roster study --levels x a b --levels x c d", "a column twice"),
        ("key --folder north --roster data.csv", "not a file that `wmlr flower roster`"),
        ("log --folder north", "No such file"),
        ("app study", "File exists"),
        ("site data.csv --invitation - --columns y --rename a y --rename b y", "one name"),
        ("site absent.csv --invitation study/invitation.json --columns y", "absent.csv"),
        ("site data.csv --invitation data.csv --columns y", "not a file that `wmlr flower init`"),
    ],
)
def test_bad_usage_is_refused_before_any_connection(line, message):
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    with pytest.raises(wmlr.InputError, match=message):
        flower(line)
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


def register_three():
    for site in "south", "west":
        assert flower(f"key --folder {site}") == 0
        assert flower(f"register study {site} {site}/key.pub") == 0


def shown_roster(capfd, site):
    capfd.readouterr()
    assert flower(f"key --folder {site} --roster study/roster.json") == 0
    return capfd.readouterr().err.split("; its fingerprint is ")


def test_operators_can_tell_whether_they_hold_the_same_roster(capfd):
    register_three()
    flower("roster study")
    names, fingerprint = shown_roster(capfd, "south")
    assert names.endswith("north, south (this site), west")
    assert shown_roster(capfd, "north")[1] == fingerprint

    flower("roster study --levels ward a b")
    assert shown_roster(capfd, "north")[1] != fingerprint

    Path("study/sites/west.pub").unlink()
    flower("key --folder impostor")
    flower("register study west impostor/key.pub")
    flower("roster study")
    assert shown_roster(capfd, "north")[1] != fingerprint
    with pytest.raises(wmlr.InputError, match="does not hold this site's key"):
        shown_roster(capfd, "west")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sites: sites.pop("west"), "at least 3 sites"),
        (lambda sites: sites.update(west=sites["south"]), "a key of its own"),
        (lambda sites: sites.update(west="00"), "a key of its own"),
    ],
)
def test_a_site_checks_the_roster_itself(change, message):
    register_three()
    flower("roster study")
    fields = json.loads(Path("study/roster.json").read_text())
    change(fields["sites"])
    Path("roster.json").write_text(json.dumps(fields))
    with pytest.raises(wmlr.InputError, match=message):
        flower("site data.csv --invitation - --columns y --folder north --roster roster.json")


def test_a_masked_fit_cannot_leave_a_site_out():
    register_three()
    flower("roster study")
    with pytest.raises(wmlr.InputError, match="masks cancel only over all the sites"):
        flower("fit study --formula y~x --site north")


def test_a_key_from_the_first_release_is_admitted_and_can_be_renewed_for_masks():
    register_three()
    registered = Path("study/sites/north.pub")
    registered.write_text(" ".join(registered.read_text().split()[:2]) + "\n")
    assert Study(Path("study")).site_keys([])["north"] == read_public_key(Path("north/key.pub"))
    with pytest.raises(wmlr.InputError, match=r"north\.pub has no key for masks"):
        flower("roster study")
    assert flower("register study north north/key.pub") == 0
    assert flower("roster study") == 0


def test_a_package_that_the_extra_brings_is_named_if_it_is_lacking(monkeypatch):
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    assert set(_command._REQUIREMENTS) <= set(project["optional-dependencies"]["flower"])
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name != "httpx")
    with pytest.raises(wmlr.InputError, match=r"this needs httpx: .*\[flower\]"):
        flower("demo")


def test_the_packages_command_says_that_it_has_no_mpi(capfd):
    assert _core.run_command([b"fit", b"data.csv", b"--formula", b"y ~ x", b"--mpi"]) == 2
    assert "built without MPI" in capfd.readouterr().err
