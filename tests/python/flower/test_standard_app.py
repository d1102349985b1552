"""`flwr run` on Flower's own SuperLink and SuperNodes, with a process for each, on loopback."""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from fake_grid import COLUMNS, QUICK, assert_same_fit, pooled_fit
from flwr.app import ConfigRecord, Context, Message, RecordDict

import wmlr
from wmlr.flower import _command, app
from wmlr.flower._grid import from_records, to_records
from wmlr.flower._protocol import CELLS_ROUND, LEVERAGE_ROUND, Answer, Question
from wmlr.flower._study import Study

PROGRAMS = Path(sys.executable).parent


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


@pytest.fixture
def start(tmp_path):
    """Starts one of Flower's programs, with a home of its own and its output in NAME.txt."""
    started = []

    def start(name, *words):
        environment = os.environ | {
            "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
            "FLWR_HOME": str(tmp_path / f"{name}-home"),
            "FLWR_SUPEREXEC_TASK_POLL_INTERVAL": "0.2",
            "no_proxy": "127.0.0.1",
        }
        with (tmp_path / f"{name}.txt").open("wb") as output:
            options = {"stdout": output, "stderr": output, "start_new_session": True}
            started.append(subprocess.Popen(list(map(str, words)), env=environment, **options))
        return started[-1]

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_until_listening(port):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    pytest.fail("the SuperLink did not start")


def stop_before_the_last_round(grid):
    """Gives the model that the fit would have had."""
    model = grid.fit(*QUICK)
    (grid.folder / "model.json").unlink()
    grid.replace("north", model["communication"]["rounds"], lambda answer: None)
    with pytest.raises(wmlr.Error, match="no answer"):
        grid.fit(*QUICK, "--deadline", "0.05")
    return model


def test_a_masked_fit_on_stock_flower_is_the_pooled_fit(masked, tmp_path, start):
    """Flower starts a process for each message, so a checkpoint spares it all rounds but two."""
    link, *ports = free_ports(4)
    local = ["--insecure", "--host", "127.0.0.1", "--port"]
    start("link", "flower-superlink", "--disable-runtime-dependency-installation", *local, link)
    study = Study.create(tmp_path / "study", f"127.0.0.1:{link}")
    for site in masked.files:
        study.register(site, tmp_path / site / "key.pub")
    study.write_roster({})
    expected = stop_before_the_last_round(masked)
    logged = len(masked.log_of("north"))
    wait_until_listening(link)
    for (site, path), port in zip(masked.files.items(), ports, strict=True):
        words = [path, "--folder", tmp_path / site, "--roster", study.roster_path]
        config = f"wmlr='{' '.join(map(str, [*words, '--columns', *COLUMNS]))}'"
        node = ["--superlink", f"127.0.0.1:{link}", "--node-config", config]
        start(site, "flower-supernode", *local, port, *node)

    arguments = _command.parser().parse_args(["app", str(tmp_path / "app")])
    assert arguments.run(arguments) == 0
    (tmp_path / "run-home").mkdir()
    (tmp_path / "run-home" / "config.toml").write_text(
        '[superlink]\ndefault = "test"\n'
        f'[superlink.test]\naddress = "127.0.0.1:{link}"\ninsecure = true\n'
    )
    words = [study.folder, *QUICK, "--resume", "--checkpoint", masked.checkpoint]
    fit = shlex.join(map(str, [*words, "-o", tmp_path / "model.json"]))
    run = start("run", "flwr", "run", tmp_path / "app", "test", "--stream", "-c", f'fit="{fit}"')
    run.wait(600)
    output = (tmp_path / "run.txt").read_text()
    assert "ward[ward-c]" in output, output
    model = json.loads((tmp_path / "model.json").read_text())
    assert model == expected
    assert_same_fit(model, pooled_fit(tmp_path, masked.files.values(), *QUICK))
    asked = [(entry["round"], entry["roster"]) for entry in masked.log_of("north")[logged:]]
    last = model["communication"]["rounds"]
    rounds = 1, *[CELLS_ROUND] * 2, *[LEVERAGE_ROUND] * 2, last, last  # Each takes two exchanges.
    assert asked == [(number, masked.roster.fingerprint) for number in rounds]


def ask_node(records, config, kind="query"):
    return app.client(Message(records, 5, kind), Context(1, 5, config, RecordDict(), {}))


def test_a_node_keeps_the_limits_of_its_own_configuration(grid, in_flowers_runtime):
    words = f"{grid.files['north']} --folder {grid.folder / 'north'} --columns y x1 --min-rows 101"
    question = Question("0f", 1, grid.parse("--formula", "y ~ x1").specification)
    reply = ask_node(to_records(question.to_bytes()), {"wmlr": words})
    assert "fewer than 101 people" in Answer.from_bytes(from_records(reply.content)).refusal


@pytest.mark.parametrize("config", [{}, {"wmlr": "secret.csv"}, {"wmlr": "secret.csv --columns y"}])
def test_a_node_that_is_set_up_wrongly_tells_only_its_operator_why(config, in_flowers_runtime):
    records = RecordDict({"wmlr": ConfigRecord({"challenge": "0f"})})
    with pytest.raises(wmlr.Error, match=r"^the site cannot start; its operator has the details$"):
        ask_node(records, config, "query.identify")
