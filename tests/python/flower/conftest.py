import sys

import pytest

import wmlr.flower  # noqa: F401  It turns Flower's telemetry off, so it comes before flwr.

# Or each process would compile Flower anew, which takes longer than its fit.
sys.dont_write_bytecode = False


@pytest.fixture
def grid(tmp_path, monkeypatch):
    from fake_grid import FakeGrid, write_sites

    monkeypatch.setattr("os.fsync", lambda descriptor: None)  # It would take most of the time.
    return FakeGrid(tmp_path, write_sites(tmp_path))


@pytest.fixture
def masked(grid):
    grid.pin_roster()
    return grid


@pytest.fixture
def study(tmp_path):
    """A study on loopback, with its sites registered but not started."""
    from fake_grid import write_sites

    from wmlr.flower._loopback import LoopbackStudy

    with LoopbackStudy(tmp_path) as study:
        study.files = write_sites(tmp_path)
        for site in study.files:
            study.register(site)
        yield study


@pytest.fixture(autouse=True)
def cached_bytecode(monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


@pytest.fixture
def in_flowers_runtime(monkeypatch):
    """A new message takes its sender from here."""
    from flwr.supercore.task_identity import TaskIdentity

    for name in "_run_id", "_node_id", "_task_id":
        monkeypatch.setattr(TaskIdentity, name, 1)


@pytest.fixture
def received(monkeypatch):
    """Every total that the analyst gets, which are all that a checkpoint or model is made from."""
    from wmlr.flower._consortium import Consortium

    totals = []
    add = Consortium.sums
    monkeypatch.setattr(
        Consortium, "sums", lambda *arguments: totals.append(add(*arguments)) or totals[-1]
    )
    return totals
