"""A whole study on this machine, with a process for each site, and the demo that uses it."""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Self

from wmlr.flower._console import say
from wmlr.flower._keys import site_key
from wmlr.flower._study import Study

WMLR = [sys.executable, "-P", "-m", "wmlr"]


class LoopbackStudy:
    """Leaving the `with` block stops every process that it started."""

    def __init__(self, folder: Path) -> None:
        # Linux gives a bound port to no other program that asks for a free one. This socket does
        # not listen, so the coordinator still can. Other systems would refuse the coordinator.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._reservation.getsockname()[1]}"
        if sys.platform != "linux":
            self._reservation.close()
        self.folder = folder
        self.study = Study.create(folder / "study", self.address)
        self._processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.terminate()
        for process in self._processes:
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self._reservation.close()

    def register(self, name: str) -> None:
        site_key(self.folder / name)
        self.study.register(name, self.folder / name / "key.pub")

    def start_site(self, name: str, data: Path, *flags: str) -> subprocess.Popen[bytes]:
        """It pins the study's roster, if there is one. What it prints goes to NAME.txt."""
        words = ["site", str(data), "--folder", str(self.folder / name)]
        words += ["--invitation", str(self.study.invitation_path), *flags]
        if self.study.roster_path.exists():
            words += ["--roster", str(self.study.roster_path)]
        with (self.folder / f"{name}.txt").open("ab") as output:
            return self._start(words, output.fileno())

    def start_fit(self, *flags: str, output: int | None = None) -> subprocess.Popen[bytes]:
        return self._start(["fit", str(self.study.folder), *flags], output)

    def start_check(self, *flags: str, output: int | None = None) -> subprocess.Popen[bytes]:
        return self._start(["check", str(self.study.folder), *flags], output)

    def _start(self, words: list[str], output: int | None) -> subprocess.Popen[bytes]:
        direct = os.environ | {"no_proxy": "127.0.0.1"}  # A proxy would take it off this machine.
        command = [*WMLR, "flower", *words]
        process = subprocess.Popen(command, stdout=output, stderr=output, env=direct)
        self._processes.append(process)
        return process


def simulate_sites(folder: Path, names: list[str], *flags: str) -> dict[str, Path]:
    """Deals the rows of `wmlr simulate` out to one file for each site."""
    simulated = subprocess.run([*WMLR, "simulate", *flags], stdout=subprocess.PIPE, check=True)
    header, *rows = simulated.stdout.splitlines(keepends=True)
    paths = {name: folder / f"{name}.csv" for name in names}
    for index, path in enumerate(paths.values()):
        path.write_bytes(b"".join([header, *rows[index :: len(names)]]))
    return paths


def demo() -> int:
    with (
        tempfile.TemporaryDirectory(prefix="wmlr-demo-") as name,
        LoopbackStudy(Path(name)) as study,
    ):
        names = ["east", "north", "west"]
        files = simulate_sites(study.folder, names, "-n", "1500", "-d", "2", "-k", "2")
        say("demo", f"three sites of 500 simulated rows, with masks, over TLS at {study.address}")
        for site in names:
            study.register(site)
        study.study.write_roster({})
        for site, path in files.items():
            study.start_site(site, path, "--columns", "y", "x1", "x2")
        status = study.start_fit("--formula", "y ~ x1 + x2", "-k", "2", "--deadline", "120").wait()
        if status:
            for site in names:
                for line in (study.folder / f"{site}.txt").read_text().splitlines():
                    say(site, line)
        return status
