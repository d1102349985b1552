"""Rounds, bytes and seconds of one default fit over four sites, for each engine, as Markdown.

usage, after `make test`: .venv/bin/python bench/federation.py [REPEATS]

Seconds are the median time of the whole command, start-up included. Flower's sites are already
running, as they would be, and CPU seconds include theirs. The engines take turns, so that a change
in the machine's load falls on all alike.
Bytes are those of the sums, before masks and without any headers.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from wmlr.flower._loopback import LoopbackStudy

COMMAND = str(Path(__file__).resolve().parents[1] / "build" / "wmlr")
SITES, PREDICTORS = 4, 16
DATA = f"-n 8000 -d {PREDICTORS} -k 3 --weights 0.5,0.3,0.2 --norm 5 --sites {SITES}".split()
MPIRUN = (
    f"mpirun -n {SITES} --allow-run-as-root --oversubscribe "
    "--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"
).split()


def cpu_seconds(sites: Sequence[subprocess.Popen[bytes]]) -> float:
    """Of the processes that have ended, and of these, which have not."""
    fields = (Path(f"/proc/{site.pid}/stat").read_text().rpartition(")")[2] for site in sites)
    ticks = sum(int(count) for text in fields for count in text.split()[11:13])
    return os.times().children_user + os.times().children_system + ticks / os.sysconf("SC_CLK_TCK")


@dataclass
class Engine:
    name: str
    start: Callable[[], subprocess.Popen[bytes]]
    sites: Sequence[subprocess.Popen[bytes]] = ()
    seconds: list[float] = field(default_factory=list)
    cpu: list[float] = field(default_factory=list)

    def run(self, model: Path) -> str:
        """Gives its line of the table, over the runs so far."""
        began, used = time.perf_counter(), cpu_seconds(self.sites)
        process = self.start()
        errors = process.communicate()[1]
        self.seconds.append(time.perf_counter() - began)
        self.cpu.append(cpu_seconds(self.sites) - used)
        if process.returncode:
            sys.exit(f"{self.name} failed: {errors.decode()}")
        fit = json.loads(model.read_text())
        sent = fit["communication"]
        return (
            f"| {self.name} | {sent['rounds']} | {8 * sent['values_per_site']:,} "
            f"| {statistics.median(self.seconds):.2f} | {statistics.median(self.cpu):.2f} "
            f"| {fit['log_likelihood']:.6f} |"
        )


def describe_rounds(log: Path) -> None:
    entries = [json.loads(line) for line in log.read_text().splitlines()]
    rounds = [entry for entry in entries if entry["fit"] == entries[-1]["fit"] and "sums" in entry]
    first, last = (datetime.fromisoformat(rounds[end]["time"]) for end in (0, -1))
    each = (last - first).total_seconds() / (len(rounds) - 1)
    received = 8 * sum(entry["request"]["count"] for entry in rounds)
    print(f"\nA masked round takes {each:.3f} s. A site receives {received:,} bytes of requests.")


def flower(study: LoopbackStudy, masked: bool, files: list[Path], flags: list[str]) -> Engine:
    for path in files:
        study.register(path.stem)
    if masked:
        study.study.write_roster({})
    columns = ["y", *(f"x{index + 1}" for index in range(PREDICTORS))]
    policy = ["--columns", *columns, "--max-rounds", "1000000"]
    sites = [study.start_site(path.stem, path, *policy) for path in files]
    study.start_check(*flags, output=subprocess.DEVNULL).wait()  # Until the sites have started.
    name = "Flower, with masks" if masked else "Flower, without masks"
    return Engine(name, lambda: study.start_fit(*flags, output=subprocess.PIPE), sites)


def main(folder: Path) -> None:
    subprocess.run([COMMAND, "simulate", *DATA, "-o", folder / "part.csv"], check=True)
    files = sorted(folder.glob("part*.csv"))
    model = folder / "model.json"
    flags = ["--formula", "y ~ .", "-k", "3", "-o", str(model)]

    def command(*words: str) -> Callable[[], subprocess.Popen[bytes]]:
        return lambda: subprocess.Popen(
            [*words, *files, *flags], stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )

    engines = [Engine("Local files", command(COMMAND, "fit"))]
    if shutil.which("mpirun"):
        engines.append(Engine(f"MPI, {SITES} ranks", command(*MPIRUN, COMMAND, "fit", "--mpi")))
    with ExitStack() as stack:
        for name in "plain", "masked":
            study = stack.enter_context(LoopbackStudy(folder / name))
            engines.append(flower(study, name == "masked", files, flags))
        for _ in range(int(sys.argv[1]) if sys.argv[1:] else 5):
            lines = [engine.run(model) for engine in engines]
    print("| Engine | Rounds | Bytes from each site | Seconds | CPU seconds | Log-likelihood |")
    print("|---|---|---|---|---|---|", *lines, sep="\n")
    describe_rounds(folder / "masked" / files[0].stem / "sent.jsonl")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
