"""Progress, Ctrl-C, threads and forks. The calls that are interrupted would take many minutes."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import wmlr

pytestmark = pytest.mark.filterwarnings("ignore::wmlr.FitWarning")

# The thread can send its signal only if the call has released the GIL.
INTERRUPTED = """
import os, signal, threading, time
import numpy as np, wmlr
from wmlr.transport import wasserstein_distance

signal.signal(signal.SIGINT, signal.default_int_handler)
random = np.random.default_rng(0)
data = {{name: random.normal(size=500_000) for name in "yabc"}}
few = {{name: column[:200] for name, column in data.items()}}
models = [wmlr.fit("y ~ .", few, k=k, starts=1) for k in (3, 4)]

def interrupt():
    time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGINT)

threading.Thread(target=interrupt).start()
try:
    {call}
except KeyboardInterrupt:
    print(wmlr.fit("y ~ a", few, k=1).rows)
"""


@pytest.mark.parametrize(
    "call",
    [
        'wmlr.fit("y ~ .", data, k=20, starts=200, max_iterations=10**6, tolerance=1e-300)',
        "wasserstein_distance(*models, data)",
    ],
    ids=["fit", "transport"],
)
def test_ctrl_c_from_another_thread_stops_the_call_and_python_goes_on(call):
    script = INTERRUPTED.format(call=call)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert done.stdout == b"200\n", done.stderr


def test_progress_reports_each_round(bills, penguins):
    heard = []
    model = wmlr.fit(bills.formula, penguins, k=2, progress=heard.append)
    assert model.to_json() == bills.to_json()
    rounds = [progress.round for progress in heard]
    assert rounds == sorted(rounds)
    assert len(set(rounds)) >= model.to_dict()["communication"]["rounds"]
    assert heard[0].stage == "reading"
    best = [progress.log_likelihood for progress in heard if progress.log_likelihood is not None]
    assert best[-1] == pytest.approx(model.log_likelihood)


def test_what_the_progress_function_raises_stops_the_fit(bills, penguins):
    rounds = []

    def stop(progress):
        rounds.append(progress.round)
        if progress.round == 3:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        wmlr.fit(bills.formula, penguins, k=2, progress=stop)
    assert max(rounds) == 3


def test_the_progress_line_is_asked_for_and_then_cleared(bills, penguins, capsys):
    wmlr.fit(bills.formula, penguins, k=2)
    assert capsys.readouterr() == ("", "")
    wmlr.fit(bills.formula, penguins, k=2, progress=True)
    printed, lines = capsys.readouterr()
    assert printed == ""
    assert "reading" in lines
    assert lines.split("\r")[-2].isspace()


def test_fits_in_several_threads_do_not_meet(bills, penguins):
    with ThreadPoolExecutor(4) as pool:
        models = pool.map(lambda _: wmlr.fit(bills.formula, penguins, k=2), range(8))
        assert {model.to_json() for model in models} == {bills.to_json()}


PREAMBLE = """
import os, sys, threading, time, warnings
import numpy as np, wmlr
from wmlr.transport import wasserstein_distance

warnings.simplefilter("ignore")
random = np.random.default_rng(0)
data = {name: random.normal(size=100_000) for name in "yabc"}
few = {name: column[:200] for name, column in data.items()}
models = [wmlr.fit("y ~ .", few, k=k, starts=1) for k in (3, 4)]
endless = dict(k=20, starts=200, max_iterations=10**6, tolerance=1e-300, threads=2)

def in_daemon(call):
    def repeat():
        while True:
            call()

    threading.Thread(target=repeat, daemon=True).start()
    time.sleep(0.2)

class SlowToEnd:
    "Keeps the dying interpreter alive until the daemon thread has asked for the GIL."

    def __del__(self, sleep=time.sleep):
        sleep(0.3)
"""


def run_program(body):
    done = subprocess.run([sys.executable, "-c", PREAMBLE + body], capture_output=True, timeout=120)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize(
    "call",
    [
        'wmlr.fit("y ~ .", data, **endless)',
        'wmlr.fit("y ~ .", data, **endless, progress=lambda _: time.sleep(0.05))',
        "models[0].sample(data)",
        "wasserstein_distance(*models, data)",
    ],
    ids=["fit", "listener", "short calls", "transport"],
)
def test_a_program_ends_quietly_while_a_daemon_thread_works(call):
    assert run_program(f"sys.last = SlowToEnd(); in_daemon(lambda: {call})") == (0, "", "")


def test_the_thread_that_ends_the_program_may_still_fit():
    script = """
import atexit
atexit.register(lambda: print(wmlr.fit("y ~ 1", {"y": [1, 2, 4, 8, 9]}, k=1).rows))
import wmlr
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stdout == b"5\n"


@pytest.mark.parametrize(
    "parent", ["pass", 'in_daemon(lambda: wmlr.fit("y ~ .", data, **endless))']
)
def test_a_forked_child_gives_its_parents_fit_and_ends(parent):
    body = f"""
fit = lambda: wmlr.fit("y ~ a", data, k=1, threads=2).to_json()
expected = fit()
{parent}
if os.fork() == 0:
    print(fit() == expected)
else:
    print(os.wait()[1])
"""
    assert run_program(body) == (0, "True\n0\n", "")
