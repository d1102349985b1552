"""A study whose sites offer columns outside the model, and the questions about its saved model."""

import csv
import json

import numpy as np
import pandas as pd
from fake_grid import FakeGrid, write_rows

from wmlr import _core
from wmlr.flower._questions import pooled_check, pooled_profile
from wmlr.flower._rounds import Rounds

OFFERED = ["y", "x1", "x2", "ward", "subject", "age", "sex", "grade", "visit"]
SIZES = {"east": 300, "north": 240, "west": 360}


def draw_rows(site, count, seed=0, per_subject=1):
    """Two planes. `class` is the truth, which no site offers."""
    rng = np.random.default_rng([seed, *site.encode()])
    classes = np.repeat(rng.random(count // per_subject) < 0.4, per_subject)
    rows = []
    for index, second in enumerate(classes.tolist()):
        x1, x2, noise, spread = rng.normal(size=4).tolist()
        line = -2 - 2 * x1 + 2 * x2 if second else 2 + 3 * x1 - x2
        rows.append(
            {
                "y": line + 0.7 * noise,
                "x1": x1,
                "x2": x2,
                "ward": f"ward-{rng.choice(list('abc'))}",
                "subject": f"{site}-{index // per_subject}",
                "age": 50 + 8 * second + 10 * spread,
                "sex": "f" if rng.random() < 0.4 + 0.2 * second else "m",
                "grade": int(rng.integers(1, 4)),
                "visit": 1.7e9 + index % 17,
                "class": 1 + second,
            }
        )
    return rows


def encoded(words):
    return [str(word).encode() for word in words]


class PooledStudy(FakeGrid):
    def __init__(self, folder, masks, **drawing):
        self.rows = {site: draw_rows(site, count, **drawing) for site, count in SIZES.items()}
        self.files = {site: folder / f"{site}.csv" for site in SIZES}
        self.model = folder / "model.json"
        self.save()
        super().__init__(folder, self.files)
        if masks:
            self.pin_roster()

    def start_site(self, name, *flags):
        super().start_site(name, "--columns", *OFFERED, *flags)

    def save(self):
        for site, rows in self.rows.items():
            write_rows(self.files[site], rows, [*OFFERED, "class"])

    def change_rows(self, change):
        for rows in self.rows.values():
            for row in rows:
                row.update(change(row))
        self.save()

    def run(self, *words):
        assert _core.run_command(encoded([*words, "-q"])) == 0

    def fit_here(self, formula, k, *flags):
        words = ["--formula", formula, "-k", k, "--threads", 1, "-o", self.model, *flags]
        self.run("fit", *self.files.values(), *words)

    def _sites(self):
        self.traffic = []
        return Rounds(self, 60, True), self.roster

    def check(self, capfd, *flags):
        check = _core.FlowerCheck.parse(encoded([self.folder, self.model, "--json", "-q", *flags]))
        capfd.readouterr()
        check.deliver(pooled_check(check.model, *self._sites()))
        return json.loads(capfd.readouterr().out)

    def check_here(self, capfd):
        capfd.readouterr()
        self.run("check", self.model, *self.files.values(), "--json", "--threads", 1)
        return json.loads(capfd.readouterr().out)

    def _profile_flags(self, columns, format):
        flags = [word for column in columns for word in ("--column", column)]
        return [*flags, "--format", format, "-o", self.folder / "profile"]

    def _table(self):
        """The numbers of each line, by its column, level and statistic."""
        _, *lines = csv.reader((self.folder / "profile").read_text().splitlines())
        return {tuple(line[:3]): [float(cell or "nan") for cell in line[3:]] for line in lines}

    def profile_text(self, *columns, format="text"):
        words = [self.folder, self.model, "-q", *self._profile_flags(columns, format)]
        profile = _core.FlowerProfile.parse(encoded(words))
        profile.deliver(pooled_profile(profile, *self._sites()))
        return (self.folder / "profile").read_text()

    def profile(self, *columns):
        self.profile_text(*columns, format="csv")
        return self._table()

    def profile_here(self, *columns):
        self.run("profile", self.model, *self.files.values(), *self._profile_flags(columns, "csv"))
        return self._table()

    def outcome(self, column, *flags):
        words = [self.folder, self.model, "-q", "--column", column, "--json", *flags]
        outcome = _core.FlowerOutcome.parse(encoded([*words, "-o", self.folder / "outcome"]))
        outcome.deliver(pooled_profile(outcome, *self._sites()))
        return json.loads((self.folder / "outcome").read_text())

    def outcome_here(self, column, *more):
        flags = ["--column", column, "--json", "-o", self.folder / "outcome", *more]
        self.run("outcome", self.model, *self.files.values(), *flags)
        return json.loads((self.folder / "outcome").read_text())

    def covariates(self, *columns):
        words = [self.folder, self.model, "-q", *self._profile_flags(columns, "csv")]
        asked = _core.FlowerCovariates.parse(encoded(words))
        asked.deliver(pooled_profile(asked, *self._sites()))
        return pd.read_csv(self.folder / "profile")

    def frame(self):
        return pd.concat(map(pd.read_csv, self.files.values()), ignore_index=True)

    def totals(self):
        """All the sums that the analyst can read: each site's, or under masks each round's."""
        rounds = {}
        for site, question, answer in self.traffic:
            if question.round > 1 and not question.margins:
                rounds.setdefault(question.round, {})[site] = answer.sums
        if self.roster:
            return [_core.unmasked_totals(list(sums.values())) for sums in rounds.values()]
        return [np.frombuffer(each) for sums in rounds.values() for each in sums.values()]
