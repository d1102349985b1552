"""Warnings as data, and options under the names of Python's arguments."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import wmlr

ROOT = Path(__file__).parents[2]
WORDING = ROOT / "src/base/wording.cpp"
CODES = set(re.findall(r'^ +\{"([a-z-]+)",', WORDING.read_text(), re.MULTILINE))
LITERALS = re.compile(r"""//.*|'\\?.'|((?:"(?:[^"\\\n]|\\.)*"\s*)+)""")


def literals_in(path):
    found = LITERALS.findall(path.read_text())
    return [re.sub(r'"\s*"', "", text).strip()[1:-1] for text in found if text]


def sources():
    return [path for path in (ROOT / "src").rglob("*.[ch]pp") if path != WORDING]


def test_the_manual_lists_every_code_and_no_other():
    section = (ROOT / "docs/command.md").read_text().split("### Warnings")[1].split("###")[0]
    explained, others = section.split("| About | Codes |")
    cells = re.findall(r"^\| (`.*?) \|", explained, re.MULTILINE)
    cells += re.findall(r"\| (`[^|]*) \|$", others, re.MULTILINE)
    assert set(re.findall(r"`(.*?)`", " ".join(cells))) == CODES


def test_every_code_is_used_and_every_code_in_use_has_a_wording():
    paths = [
        *sources(),
        *(ROOT / "cli").glob("*.cpp"),
        *(ROOT / "python/command").glob("*.cpp"),
        ROOT / "python/wmlr/_files.py",
    ]
    text = "".join(path.read_text() for path in paths)
    assert {code for code in CODES if f'"{code}"' not in text} == set()
    call = r"warn\w*\((?:\s*model,)?|Message\(|(?:push_back\(|termination =)\s*\{"
    uses = rf'(?:{call})\s*"([a-z]+-[a-z-]+)"'
    assert set(re.findall(uses, text)) - CODES == set()


def test_no_sentence_of_the_library_names_an_option_without_marking_it():
    table = ROOT / "src/model/options/options.cpp"
    flags = {text for text in literals_in(table) if re.fullmatch(r"--[a-z-]+", text)}
    unmarked = [
        (path.name, text)
        for path in sources()
        if path != table
        for text in literals_in(path)
        if " " in text and flags & set(re.findall(r"(?<![\w`\[])--[a-z-]+", text))
    ]
    assert unmarked == []


@pytest.fixture
def typo():
    random = np.random.default_rng(1)
    x = random.normal(size=200)
    y = x + random.normal(size=200)
    y[4] = 60.5
    return {"--seed": y, "x": x}


def test_a_warning_has_its_code_and_facts_and_keeps_them_in_a_file(typo, tmp_path):
    with pytest.warns(wmlr.FitWarning) as caught:
        model = wmlr.fit("`--seed` ~ x", typo, k=1)
    assert [(each.message.code, each.filename) for each in caught] == [("outliers", __file__)]
    (warning,) = model.warning_details
    assert (warning.terms, warning.values) == (["--seed"], {"count": 1})
    assert (warning.component, warning.remedy) == (None, [("family", "t")])
    assert warning.place.endswith("row 5")
    assert model.warnings == [warning.text]
    assert re.fullmatch("1 row has an outlying '--seed', .*, or use family='t'", warning.text)
    model.save(tmp_path / "model.json")
    assert wmlr.load(tmp_path / "model.json").warning_details == [warning]


def test_an_error_names_arguments_and_leaves_the_users_text_as_typed(tmp_path):
    path = tmp_path / "a --seed b.csv"
    path.write_text("y\n1\n2\n3\n-999\n")
    with pytest.raises(wmlr.InputError) as raised:
        wmlr.fit("y ~ 1", path, k=1)
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.code == "missing-code"
    assert str(error).startswith(f"{path}, line 5")
    assert "pass na='y=-999', and if it is real, pass real='y=-999'" in str(error)
