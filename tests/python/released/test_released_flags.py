"""Scripts that call release 0.1.0's command. They must go on passing as they stand."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import wmlr
from wmlr import Model, _core
from wmlr.flower._command import parser

READING = "--delimiter ';' --decimal , --skip 1 --na lost --na gone"
FORMULA = "--formula 'y ~ x1 + x2'"

# The flags that `wmlr fit` and `wmlr flower fit` share, and what they leave in the model.
FIT_FLAGS = {
    "-k 1..2": {"k": 2},
    "--symmetric --sigma 2": {"parameters": 3},
    "--equal-sigma": {"parameters": 8},
    "--shared x2": {"shared_terms": ["x2"]},
    "--class-formula '~ x1'": {"class_terms": ["(Intercept)", "x1"]},
    "--weights class": {"row_weights": "class"},
    "--group group": {"observations": 100, "group_scope": "global"},
    "--group group --local-groups": {"group_scope": "local"},
    "-k 1 --group-by-site": {"observations": 2},
    "--method auto --start truth.json": {"method": "auto", "converged": True},
    "--method em --starts 2 --seed 5 --threads 1": {"method": "em"},
    "--method gem --max-iterations 1 --tolerance 1e-12": {"converged": False},
    "--method wmlr": {"method": "wmlr"},
    "--method wmlr-paper --symmetric --sigma 2 --lambda 0.5": {"method": "wmlr-paper"},
    "--covariance observed -o a.json -q": {"covariance": "observed"},
    "--covariance sandwich --level 0.9": {"covariance": "sandwich", "level": 0.9},
    "--covariance none --output a.json --report a.html --quiet": {"covariance": "none"},
}


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    """Runs a line in a folder that holds two sites' rows and their truth."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        return command(*shlex.split(line), status=status)

    run(
        "simulate -n 400 -d 2 -k 2 --weights 0.7,0.3 --norm 5 --sigma 0.2,0.3 --intercept --seed 3 "
        "--x normal --noise normal --group-size 4 --classes --sites 2 -o part.csv "
        "--truth truth.json"
    )
    rows = pd.read_csv("part1.csv").to_csv(sep=";", decimal=",", index=False)
    Path("odd.csv").write_text(f"title\n{rows}lost;gone;1;1;1\n")
    return run


def test_help_version_and_exit_status(run):
    assert wmlr.__version__ in run("--version")
    for name in "fit", "predict", "simulate", "convert", "reproduce":
        assert name in run("--help")
        assert run(f"{name} -h") == run(f"{name} --help")
    run("fit part1.csv --formula 'y ~ absent'", status=2)


def test_simulate(run):
    assert list(pd.read_csv("part2.csv")) == ["y", "x1", "x2", "group", "class"]
    truth = wmlr.load("truth.json")
    assert truth.weights == approx([0.7, 0.3]) and truth.sigmas == approx([0.2, 0.3])
    assert np.linalg.norm(truth.coefficients, axis=1) == approx([5, 5])
    run("simulate --symmetric --x log-normal --noise heavy-tailed --output a.csv --truth a.json")
    assert pd.read_csv("a.csv").x1.min() > 0
    assert wmlr.load("a.json").coefficients.sum(axis=0) == approx([0, 0])
    assert (
        run("simulate -n 9 --class-shift 2 --noise outliers --outlier-share 0.1").count("\n") == 10
    )


@pytest.mark.parametrize("flags", FIT_FLAGS)
def test_fit_flags_reach_the_model(run, flags):
    fields = json.loads(run(f"fit part1.csv part2.csv {FORMULA} {flags} --json"))
    assert {key: fields[key] for key in FIT_FLAGS[flags]} == FIT_FLAGS[flags]
    assert _core.FlowerFit.parse(words(f"study {FORMULA} {flags} --json")) is not None


def test_fit_reads_and_writes_files(run):
    assert "x2" in run(f"fit odd.csv {FORMULA} {READING} -o a.json --report a.html")
    model = wmlr.load("a.json")
    assert model.rows_dropped == 1
    assert model.coefficients == approx(wmlr.load("truth.json").coefficients, abs=0.2)
    assert "<svg" in Path("a.html").read_text()


def test_fit_keeps_the_flag_for_clusters(run):
    assert "--mpi" in run("fit --help")  # tests/mpi runs it.


def test_predict(run):
    run(f"predict truth.json odd.csv {READING} --level 0.9 --threads 1 -o a.csv -q")
    run("predict truth.json part1.csv --output b.csv --quiet")
    columns = ["mean", "mean_1", "mean_2", "probability_1", "probability_2", "component"]
    assert list(pd.read_csv("a.csv")) == [*columns, "lower", "upper"]
    assert list(pd.read_csv("b.csv")) == columns
    assert list(pd.read_csv("b.csv").component) == list(pd.read_csv("part1.csv")["class"])


def test_convert(run):
    roles = "--formula 'y ~ x1' --class-formula '~ x2' --weights class --group group"
    run(f"convert odd.csv {READING} {roles} --threads 1 -o a.wmlr -q")
    run("convert part1.csv --output b.wmlr --quiet")
    fits = [run(f"fit {name} {FORMULA} --json") for name in ("a.wmlr", "b.wmlr", "part1.csv")]
    values = [json.loads(fit)["log_likelihood"] for fit in fits]
    assert values == approx([values[2]] * 3)


@pytest.mark.parametrize(
    "flags",
    [
        "--only centralised --full -o out -q",
        "--only federated --output out --quiet",
        "--only claims -o out",
        "--only general -o out",
    ],
)
def test_reproduce(run, flags):
    page = run(f"reproduce -n 400 -d 2 --data-sets 1 --rounds 10 --seed 2 --threads 1 {flags}")
    assert page == Path("out/results.md").read_text()


def words(line):
    return [word.encode() for word in shlex.split(line)]


# Running these would need a study's processes, so they are only parsed.


def test_flower_fit(run):
    flags = "--site east --site west --deadline 5 --checkpoint saved --resume"
    fit = _core.FlowerFit.parse(words(f"study {FORMULA} {flags}"))
    assert (fit.study, fit.sites, fit.deadline) == (Path("study"), ["east", "west"], 5)
    assert (fit.checkpoint, fit.resume) == (Path("saved"), True)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("demo", {}),
        (
            "init s --address localhost:1 --listen 127.0.0.1:2",
            {"study": Path("s"), "address": "localhost:1", "listen": "127.0.0.1:2"},
        ),
        ("register s east key.pub", {"study": Path("s"), "name": "east", "key": Path("key.pub")}),
        (
            "site a.csv --invitation i --folder f --threads 1 --columns y x --min-rows 2 "
            "--min-level-rows 3 --max-rounds 4 --max-terms-per-row 0.5 --no-group-digests "
            + READING,
            {
                "data": Path("a.csv"),
                "invitation": Path("i"),
                "folder": Path("f"),
                "threads": 1,
                "columns": ["y", "x"],
                "min_rows": 2,
                "min_level_rows": 3,
                "max_rounds": 4,
                "max_terms_per_row": 0.5,
                "group_digests": False,
            },
        ),
    ],
    ids=["demo", "init", "register", "site"],
)
def test_other_flower_commands(line, expected):
    parsed = parser().parse_args(shlex.split(line))
    assert callable(parsed.run)
    assert {name: getattr(parsed, name) for name in expected} == expected


def test_flower_site_reads_as_its_flags_say(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("y;x\ny;x\n1,5;1\nlost;2\n2,5;gone\n3,5;3\n2,5;4\n")
    parsed = parser().parse_args(shlex.split(f"site a.csv --invitation i --columns y x {READING}"))
    source = _core.Source.file(path, _core.parse_csv_format(parsed.csv))
    settings = _core.FitSettings()
    settings.set("formula", "y ~ x")
    settings.set("k", 1)
    model = Model(_core.fit([source], settings))
    assert (model.terms, model.rows, model.rows_dropped) == (["(Intercept)", "x"], 3, 2)
    assert model.coefficients[0] @ [1, 8 / 3] == pytest.approx(2.5)
