"""The bias and coverage of the three-step method, as the table of docs/outcomes.md.

usage: .venv/bin/python bench/outcomes.py [--sets N]

Each set has 1,000 people. The fit starts from that of a larger set, which fixes the classes' order.
A bias is measured against the same estimate from the true classes, which removes most of its noise.
"""

import argparse
import warnings
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

import wmlr

PEOPLE = 1000
LOG_ODDS = 0.8  # Of each class against the first, for one unit more of the covariate.


@dataclass(frozen=True)
class Design:
    name: str
    shares: tuple[float, ...]
    visits: int
    means: tuple[float, ...]  # Of a normal outcome with a standard deviation of 1.
    rates: tuple[float, ...]  # Of a 0/1 outcome.

    def draw(self, rng: np.random.Generator, people: int, gap: float) -> dict[str, np.ndarray]:
        """The covariate is normal in each class, so the log odds of a class are linear in it."""
        label = rng.choice(len(self.shares), people, p=self.shares)
        covariate = rng.normal(LOG_ODDS * (label > 0))
        score = rng.normal(np.take(self.means, label))
        columns = {
            "id": np.arange(people),
            "label": label,
            "covariate": covariate,
            "score": score,
            "event": 1.0 * (rng.random(people) < np.take(self.rates, label)),
            "confounded": score + 0.5 * covariate,
        }
        rows = {name: np.repeat(values, self.visits) for name, values in columns.items()}
        rows["x"] = rng.uniform(0, 1, people * self.visits)
        rows["y"] = rng.normal(gap * rows["label"] * (0.5 + rows["x"]))
        return rows

    def fit(self, rows: dict[str, np.ndarray], **options: object) -> wmlr.Model:
        group = "id" if self.visits > 1 else None
        return wmlr.fit("y ~ x", rows, len(self.shares), group=group, threads=1, **options)

    def gap_for(self, entropy: float) -> float:
        """The distance between the lines at which the true model has this relative entropy."""

        def excess(gap: float) -> float:
            rows = self.draw(np.random.default_rng(0), 20_000, gap)
            lines = gap * np.outer(0.5 + rows["x"], range(len(self.shares)))
            squares = (rows["y"][:, None] - lines) ** 2
            logs = np.log(self.shares) - squares.reshape(20_000, self.visits, -1).sum(1) / 2
            doubt = special.entr(special.softmax(logs, 1)).sum(1).mean()
            return float(1 - doubt / np.log(len(self.shares)) - entropy)

        return float(optimize.brentq(excess, 0.1, 20))


DESIGNS = [
    Design("2 classes of rows", (0.6, 0.4), 1, (0, 0.8), (0.2, 0.5)),
    Design("3 classes, 4 visits", (0.45, 0.33, 0.22), 4, (0, 0.8, 1.6), (0.1, 0.4, 0.7)),
]


def measure(design: Design, entropy: float, sets: int, pooled: dict[str, list[bool]]) -> list[str]:
    rng = np.random.default_rng([1, round(100 * entropy), design.visits])
    gap = design.gap_for(entropy)
    reference = design.fit(design.draw(rng, 20_000, gap))
    reference = reference.relabel(np.argsort(reference.coefficients.sum(1)) + 1)
    errors, plain, covered = defaultdict(list), defaultdict(list), defaultdict(list)
    for _ in range(sets):
        rows = design.draw(rng, PEOPLE, gap)
        model = design.fit(rows, start=reference)
        in_class = [rows["label"] == j for j in range(model.k)]
        adjusted = np.add(design.means, 0.5 * rows["covariate"].mean())
        cases = [
            ("Mean, BCH", "score", design.means, {}),
            ("Mean, ML", "score", design.means, {"method": "ml"}),
            ("Share", "event", design.rates, {}),
            ("Adjusted mean", "confounded", adjusted, {"adjust": "covariate"}),
        ]
        for name, column, truth, options in cases:
            found = model.outcome(rows, column, **options)
            covered[name].append((found.lower <= truth) & (truth <= found.upper))
            if "adjust" not in options:
                known = [rows[column][members].mean() for members in in_class]
                errors[name].append(found.means - known)
                plain[name].append(found.uncorrected - known)
        odds = model.covariates(rows, "covariate").to_dict()
        lower, upper = (np.log(odds[end][1::2]) for end in ("lower", "upper"))
        covered["Log odds"].append((lower <= LOG_ODDS) & (upper >= LOG_ODDS))
    cells = [design.name, str(entropy)]
    for name, hits in covered.items():
        pooled[name].extend(np.ravel(hits))
        cells.append(f"{100 * np.mean(hits):.1f}%")
        if name in errors:
            bias, before = (np.abs(np.mean(of[name], 0)).max() for of in (errors, plain))
            cells[-1] += f", {bias / before:.2f}"
    return cells


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--sets", type=int, default=250)
    sets = parser.parse_args().sets
    warnings.simplefilter("ignore", wmlr.FitWarning)
    print("\n### The three-step method: coverage, and the bias over the uncorrected one's\n")
    print("| Design | Entropy | Mean, BCH | Mean, ML | Share | Adjusted mean | Log odds |")
    print("|---|---|---|---|---|---|---|")
    pooled: dict[str, list[bool]] = defaultdict(list)
    for design in DESIGNS:
        for entropy in 0.5, 0.7, 0.9:
            print("|", " | ".join(measure(design, entropy, sets, pooled)), "|", flush=True)
    print("| All | |", " | ".join(f"{100 * np.mean(hits):.1f}%" for hits in pooled.values()), "|")


if __name__ == "__main__":
    main()
