"""The real analyst and sites in one process, joined by a route that can misbehave."""

import dataclasses
import json
import random

import numpy as np
import pytest

import wmlr
from wmlr import _core
from wmlr.flower import _command
from wmlr.flower._coordinator import open_checkpoint, run_fit
from wmlr.flower._keys import mask_key, site_key
from wmlr.flower._protocol import Answer, Question
from wmlr.flower._roster import Roster
from wmlr.flower._site import Site
from wmlr.flower._site_settings import SiteSettings

COLUMNS = ["y", "x1", "x2", "ward", "subject"]
FORMULA = ["--formula", "y ~ x1 + x2 + ward"]
QUICK = [*FORMULA, "-k", "1"]
SHORT = [*FORMULA, "--starts", "1"]  # Two classes, where the search is beside the point.
LOST = object()  # In place of an answer, if the route has lost the question.


def make_rows(site, count, wards="ab", apart=0):
    """Two planes, with subjects of five rows that each lie on one of them. If the planes are far
    apart then nobody's class is in doubt, and the sites add no noise to any sum."""
    rng = np.random.default_rng(list(site.encode()))
    rows = []
    for index in range(count):
        x1, x2, noise = rng.normal(size=3).tolist()
        line = apart + 1 + 3 * x1 - x2 if index // 5 % 3 else -2 * x1 + 2 * x2
        ward = "ward-" + wards[index % len(wards)]
        cells = [line + 0.5 * noise, x1, x2, ward, f"{site}-person-{index // 5}", f"secret{index}"]
        rows.append(dict(zip([*COLUMNS, "name"], cells, strict=True)))
    return rows


def write_rows(path, rows, columns=(*COLUMNS, "name")):
    lines = [columns, *([str(row[column]) for column in columns] for row in rows)]
    path.write_text("".join(",".join(line) + "\n" for line in lines))
    return path


def write_sites(folder):
    """They differ in size, in their columns' order and in their levels."""
    return {
        "east": write_rows(folder / "east.csv", make_rows("east", 150)),
        "north": write_rows(folder / "north.csv", make_rows("north", 100, "bc"), COLUMNS[::-1]),
        "west": write_rows(folder / "west.csv", make_rows("west", 200, "abc")),
    }


def as_written(flags):
    """A test that names no --shape is of the model as written, with two classes unless it says."""
    if "--shape" in flags:
        return flags
    gives_k = {"-k", "--start", "--class-order", "--anchor"} & set(flags)
    return [*flags, "--shape", "plain", *([] if gives_k else ["-k", "2"])]


def local_fit(folder, files, *flags):
    words = ["fit", *files, *as_written(flags), "-q", "-o", folder / "local.json"]
    assert _core.run_command([str(word).encode() for word in words]) == 0
    return json.loads((folder / "local.json").read_text())


def pooled_fit(folder, files, *flags):
    """Of one file that holds every site's rows."""
    rows = []
    for path in files:
        header, *lines = (line.split(",") for line in path.read_text().splitlines())
        rows += [dict(zip(header, line, strict=True)) for line in lines]
    return local_fit(folder, [write_rows(folder / "pooled.csv", rows, COLUMNS)], *flags)


def assert_same_fit(model, expected, rel=0, abs=1e-6, errors=0):
    """`errors` is for where sites hide a few people's doubt about their classes."""
    for key in "terms", "rows", "converged":
        assert model[key] == expected[key]
    for key in "log_likelihood", "bic":
        assert model[key] == pytest.approx(expected[key], rel=rel, abs=abs)
    for found, wanted in zip(model["components"], expected["components"], strict=True):
        assert found.keys() == wanted.keys()
        for key in wanted.keys() & {"weight", "sigma", "coefficients", "std_errors"}:
            within = max(errors, rel) if key == "std_errors" else rel
            assert found[key] == pytest.approx(wanted[key], rel=within, abs=abs)


class FakeGrid:
    def __init__(self, folder, files):
        self.folder = folder
        self.files = files
        self.checkpoint = folder / "checkpoint"
        self.sites = sorted(files)  # Those that are asked.
        self._running = {}
        self.offline = set()
        self.shuffler = random.Random(0)
        self.tamper = lambda site, question, answer: answer
        self.traffic = []  # Each (site, question, answer).
        self._replies = []
        self.roster = None
        for name in files:
            self.start_site(name)

    def start_site(self, name, *flags):
        words = ["site", self.files[name], "--invitation", "-", "--folder", self.folder / name]
        words += ["--threads", 1, "--columns", *COLUMNS, *flags]
        if self.roster:
            words += ["--roster", self.folder / "roster.json"]
        arguments = _command.parser().parse_args(map(str, words))
        self._running[name] = Site(
            SiteSettings.from_arguments(arguments), site_key(self.folder / name)
        )

    def pin_roster(self, **levels):
        keys = {name: mask_key(site_key(self.folder / name)).public_key() for name in self.files}
        self.roster = Roster({name: key.public_bytes_raw() for name, key in keys.items()}, levels)
        (self.folder / "roster.json").write_text(self.roster.text())
        for name in self.files:
            self.start_site(name)

    def parse(self, *flags):
        words = [self.folder, "-q", "-o", self.folder / "model.json", *as_written(flags)]
        return _core.FlowerFit.parse([str(word).encode() for word in words])

    def fit(self, *flags):
        fit = self.parse(*flags)
        self._replies = []
        run_fit(fit, self, self.roster, open_checkpoint(fit, self.sites))
        return json.loads((self.folder / "model.json").read_text())

    def log_of(self, site):
        lines = (self.folder / site / "sent.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def refusal(self, *flags):
        """North's, which must be all that it sent in that round."""
        with pytest.raises(wmlr.InputError, match=r"^site north, round \d+: ") as caught:
            self.fit(*flags)
        answer = next(answer for site, _, answer in reversed(self.traffic) if site == "north")
        assert not (answer.description or answer.sums)
        assert self.log_of("north")[-1]["refusal"] == answer.refusal
        assert str(self.folder) not in answer.refusal
        return str(caught.value)

    def change(self, name, number, **fields):
        """Alters one site's answer in one round."""
        self.replace(name, number, lambda answer: dataclasses.replace(answer, **fields))

    def replace(self, name, number, make):
        """`make` gives an Answer, a Reply, LOST, or None for silence."""
        self.tamper = lambda site, question, answer: (
            make(answer) if (site, question.round) == (name, number) else answer
        )

    def mend(self):
        self.tamper = lambda site, question, answer: answer
        self.traffic = []

    def ask(self, site, question):
        message = question if isinstance(question, bytes) else question.to_bytes()
        return Answer.from_bytes(self._running[site].respond(message))

    def send(self, questions):
        online = [site for site in questions if site not in self.offline]
        for site in online:
            question, answer = Question.from_bytes(questions[site]), self.ask(site, questions[site])
            self.traffic.append((site, question, answer))
            reply = self.tamper(site, question, answer)
            if reply is not None:
                reply = reply.to_bytes() if isinstance(reply, Answer) else reply
                self._replies.append((site, None if reply is LOST else reply))
        return online

    def replies(self):
        replies, self._replies = self._replies, []
        self.shuffler.shuffle(replies)
        return replies


def echo():
    """A site for an Uplink."""
    return lambda question: question
