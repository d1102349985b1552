"""The built-in route with a process for each party, on loopback."""

import json
import os
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from fake_grid import COLUMNS, FORMULA, assert_same_fit, pooled_fit

from wmlr.flower._loopback import WMLR
from wmlr.flower._study import Study

FLAGS = [*FORMULA, "-k", "1..2", "--shape", "plain", "--group", "subject", "--local-groups"]
POLICY = ["--columns", *COLUMNS, "--threads", "1"]


def start_site(study, site):
    return study.start_site(site, study.files[site], *POLICY)


def start_fit(study, *flags):
    model = str(study.folder / "model.json")
    return study.start_fit(*FLAGS, "-o", model, *flags, output=subprocess.PIPE)


def finish(process):
    errors = process.communicate(timeout=300)[1].decode()
    return process.returncode, errors


def wait_for(path, text):
    deadline = time.monotonic() + 120
    while not (path.exists() and text in path.read_text()):
        assert time.monotonic() < deadline, f"{path} never held {text}"
        time.sleep(0.005)


def listens(process):
    """On any TCP port, by Linux's tables, in which that state is 0A."""
    held = set()
    for link in Path(f"/proc/{process.pid}/fd").glob("*"):
        with suppress(FileNotFoundError):
            held.add(str(link.readlink()))
    tables = (path.read_text() for path in Path("/proc/net").glob("tcp*"))
    sockets = (line.split() for table in tables for line in table.splitlines())
    return any(fields[3] == "0A" and f"socket:[{fields[9]}]" in held for fields in sockets)


def test_a_study_holds_its_port_while_no_fit_listens(study):
    with socket.socket() as other, pytest.raises(OSError, match="in use"):
        other.bind(study.study.listen)


def test_a_masked_fit_survives_the_death_of_the_coordinator_and_of_a_site(study):
    study.study.write_roster({"ward": ["ward-a", "ward-b", "ward-c"]})
    sites = {site: start_site(study, site) for site in study.files}
    check = study.start_check(*FLAGS, output=subprocess.PIPE)
    assert check.communicate(timeout=300)[0] == b"east: ready\nnorth: ready\nwest: ready\n"
    assert check.returncode == 0

    log = study.folder / "north" / "sent.jsonl"
    log.unlink()  # It holds the rounds of the rehearsal.
    fit = start_fit(study)
    wait_for(log, '"round": 4,')
    fit.kill()
    assert finish(fit)[0] == -signal.SIGKILL

    fit = start_fit(study, "--resume")
    wait_for(log, '"round": 8,')
    sites["north"].kill()
    sites["north"].wait()
    assert fit.poll() is None
    start_site(study, "north")
    status, errors = finish(fit)
    assert status == 0, errors
    model = json.loads((study.folder / "model.json").read_text())
    assert_same_fit(model, pooled_fit(study.folder, study.files.values(), *FLAGS))
    assert log.read_text().count('"round": 2,') == 2  # Its margins and its sums, once.


def test_only_registered_keys_and_the_right_certificate_get_through(study):
    fit = start_fit(study, "--site", "east")
    stranger = study.start_site("stranger", study.files["west"], *POLICY)
    impostor = Study.create(study.folder / "other", study.address).invitation_path
    misled = study.start_site("east", study.files["east"], *POLICY, "--invitation", str(impostor))

    assert misled.wait(120) == 2
    assert "does not hold the invitation's certificate" in (study.folder / "east.txt").read_text()
    wait_for(study.folder / "stranger.txt", "has not registered this key")
    for site in "east", "stranger":
        assert (study.folder / site / "sent.jsonl").read_text() == ""
    if Path("/proc/net").exists():
        assert (listens(fit), listens(stranger)) == (True, False)

    status, errors = finish(start_fit(study))
    assert status == 2
    assert "cannot listen" in errors
    fit.send_signal(signal.SIGTERM)
    assert finish(fit)[0] == 128 + signal.SIGTERM


def test_the_demo_fits_and_leaves_nothing_behind(tmp_path):
    demo = subprocess.Popen(
        [*WMLR, "flower", "demo"],
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        cwd=tmp_path,
        start_new_session=True,
    )
    assert b"3 sites" in demo.communicate(timeout=300)[0]
    assert demo.returncode == 0
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(ProcessLookupError):
        os.killpg(demo.pid, 0)
