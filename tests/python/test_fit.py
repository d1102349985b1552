"""wmlr.fit against the command."""

import inspect
import io
import json
import re

import numpy as np
import pandas as pd
import pytest

import wmlr

pytestmark = pytest.mark.filterwarnings("ignore::wmlr.FitWarning")

BILLS = "bill_depth_mm ~ bill_length_mm + sex"


def flags_of(options):
    for name, value in options.items():
        yield "-k" if name == "k" else "--" + name.strip("_").replace("_", "-")
        if isinstance(value, range):
            yield f"{value[0]}..{value[-1]}"
        elif value is not True:
            yield value


def as_flags(error):
    """What the command prints for the library's error."""
    return "wmlr: error: " + re.sub(r"\[\[(-.*?)\]\]", r"\1", error._marked) + "\n"


def test_the_signature_lists_every_option_of_the_tables():
    arguments = {name.strip("_") for name in inspect.signature(wmlr.fit).parameters}
    options = {*wmlr._core.FitSettings.keywords(), *wmlr._core.CsvFormat.keywords()}
    privacy = {"epsilon", "delta", "bounds", "public_levels"}
    assert arguments - {"data", "progress"} == options | privacy


def test_every_flag_of_the_command_is_an_argument(command):
    flags = set(re.findall(r"^ +(?:-\w,)?--([a-z-]+)", command("fit", "--help"), re.MULTILINE))
    arguments = {
        name.strip("_").replace("_", "-") for name in inspect.signature(wmlr.fit).parameters
    }
    assert {"formula", "class-formula"} <= flags
    # A Model writes the outputs, wmlr.check checks it, and a cluster runs the command.
    assert flags - arguments <= {"help", "output", "json", "report", "check", "quiet", "mpi"}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"k": range(1, 4), "covariance": "none"},
        {"method": "wmlr", "starts": 3, "seed": 7, "threads": 1},
        {"method": "em", "equal_sigma": True, "tolerance": 1e-3, "level": 0.8},
        {"method": "gem", "max_iterations": 5, "sigma": 0.7},
        {"symmetric": True},
        {"shared": "sex", "class_formula": "~ body_mass_g", "covariance": "sandwich"},
        {"weights": "year"},
        {"group": "species"},
        {"na": "181", "weights": "flipper_length_mm", "delimiter": ",", "decimal": ".", "skip": 0},
    ],
    ids=lambda options: "-".join(options),
)
def test_options_give_the_model_of_the_command(command, penguins, options):
    options = options and {"k": 2} | options
    expected = command("fit", penguins, "--formula", BILLS, "--json", *flags_of(options))
    assert wmlr.fit(BILLS, penguins, **options).to_dict() == json.loads(expected)


def test_the_published_method_fits_and_fails_as_in_the_command(command, penguins, tmp_path):
    options = {"method": "wmlr-paper", "lambda_": 0.5}
    command("simulate", "--symmetric", "-n", 1000, "-o", path := tmp_path / "pair.csv")
    expected = command("fit", path, "--formula", "y ~ . - 1", "--json", *flags_of(options))
    assert wmlr.fit("y ~ . - 1", path, **options).to_dict() == json.loads(expected)

    expected = command("fit", penguins, "--formula", BILLS, *flags_of(options), status=3)
    with pytest.raises(wmlr.FitError) as raised:
        wmlr.fit(BILLS, penguins, **options)
    assert as_flags(raised.value) == expected
    assert "--" not in str(raised.value)


@pytest.mark.parametrize(
    "options",
    [{}, {"k": 2, "group_by_site": True}, {"k": 2, "group": "year", "local_groups": True}],
)
def test_frames_are_sites_as_files_are(command, penguins, tmp_path, options):
    sites = [site for _, site in pd.read_csv(penguins).groupby("species")]
    paths = [tmp_path / f"{number}.csv" for number in range(3)]
    for site, path in zip(sites, paths, strict=True):
        site.to_csv(path, index=False)
    expected = command("fit", *paths, "--formula", BILLS, "--json", *flags_of(options))
    assert wmlr.fit(BILLS, sites, **options).to_dict() == json.loads(expected)


def test_a_start_with_a_chosen_shape_asks_for_its_options(penguins):
    formula = "body_mass_g ~ flipper_length_mm"
    chosen = wmlr.fit(formula, penguins)
    bends = "bend(flipper_length_mm, 1)"
    with pytest.raises(wmlr.InputError, match=re.escape(f"bends='{bends}'")):
        wmlr.fit(formula, penguins, start=chosen)
    again = wmlr.fit(formula, penguins, start=chosen, bends=bends)
    assert again.log_likelihood == pytest.approx(chosen.log_likelihood)


def test_a_start_is_a_model_or_its_file(command, penguins, tmp_path):
    start = wmlr.fit(BILLS, penguins, k=3, max_iterations=3)
    start.save(path := tmp_path / "start.json")
    expected = json.loads(command("fit", penguins, "--formula", BILLS, "--json", "--start", path))
    assert wmlr.fit(BILLS, penguins, start=start).to_dict() == expected
    assert wmlr.fit(BILLS, penguins, start=path).to_dict() == expected


@pytest.mark.parametrize("saver", ["python", "command"])
def test_model_files_go_both_ways(command, gapminder, tmp_path, saver):
    formula, path = "lifeExp ~ log(gdpPercap) + continent", tmp_path / "model.json"
    frame = pd.read_csv(gapminder)
    if saver == "python":
        model = wmlr.fit(formula, frame, k=2, group="country")
        model.save(path)
    else:
        command("fit", gapminder, "--formula", formula, "--group", "country", "-o", path, "-k", 2)
        model = wmlr.load(path)
    printed = command("predict", path, gapminder, "--level", 0.9)
    expected = pd.read_csv(io.StringIO(printed))
    for data in (frame, gapminder):
        predicted = model.predict(data, level=0.9).to_frame()
        pd.testing.assert_frame_equal(predicted, expected, check_dtype=False, check_exact=True)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("bill_depth_mm ~ beak", {}),
        ("bill_depth_mm ~ (", {}),
        ("species ~ year", {}),
        ("bill_depth_mm ~ year + I(2 * year)", {}),
        (BILLS, {"k": 51}),
        (BILLS, {"k": 3, "symmetric": True}),
        (BILLS, {"level": 2}),
        (BILLS, {"weights": "mass"}),
    ],
)
def test_errors_have_the_message_of_the_command(command, penguins, formula, options):
    expected = command("fit", penguins, "--formula", formula, *flags_of(options), status=2)
    with pytest.raises(wmlr.InputError) as raised:
        wmlr.fit(formula, penguins, **options)
    assert as_flags(raised.value) == expected
    assert "--" not in str(raised.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": "3"}, "k is '3'"),
        ({"k": range(3, 1)}, "k is range"),
        ({"k": range(1, 6, 2)}, "k is range"),
        ({"k": (1, 3)}, r"such as range\(1, 7\)"),
        ({"seed": 2**64}, "seed is 18446744073709551616"),
        ({"starts": 1.5}, "starts is 1.5"),
        ({"sigma": np.nan}, "sigma is nan"),
        ({"symmetric": "yes"}, "True or False"),
        ({"weights": np.ones(344)}, "the name of a column"),
        ({"group": "\ud800"}, "group is"),
        ({"delimiter": ";;"}, "one ASCII character"),
        ({"na": [None]}, "a list of strings"),
        ({"start": 3}, "3 is not a path"),
        ({"progress": "yes"}, "progress is 'yes'"),
        ({"local_groups": True, "group_by_site": True}, "together"),
    ],
)
def test_arguments_of_the_wrong_kind_are_named(penguins, options, message):
    with pytest.raises(wmlr.InputError, match=message):
        wmlr.fit(BILLS, penguins, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_iterations": 0}, "max_iterations is 0, but must be at least 1"),
        ({"lambda_": 0}, "lambda_ is 0, but must be above 0"),
        ({"k": 3, "symmetric": True}, "k is 3, but must be 2 with symmetric"),
        ({"local_groups": True}, "local_groups needs group"),
    ],
)
def test_messages_name_arguments(penguins, options, message):
    with pytest.raises(wmlr.InputError) as raised:
        wmlr.fit(BILLS, penguins, **options)
    assert str(raised.value) == message


def test_warnings_name_arguments_and_the_file_keeps_flags(bills):
    details = [{"code": "", "detail": "try [[--equal-sigma]]"}]
    model = wmlr.Model.from_json(json.dumps(bills.to_dict() | {"warning_details": details}))
    assert model.warnings == ["try equal_sigma"]
    assert "Warning: try equal_sigma" in str(model.summary())
    assert model.to_dict()["warnings"] == ["try --equal-sigma"]


def test_warnings_point_at_the_caller(penguins):
    with pytest.warns(wmlr.FitWarning) as caught:
        model = wmlr.fit(BILLS, penguins, k=2, method="gem", max_iterations=1)
    assert [str(warning.message) for warning in caught] == model.warnings
    assert any("did not converge" in message for message in model.warnings)
    assert {warning.filename for warning in caught} == {__file__}


def test_the_summary_says_when_the_direct_call_replaces_a_named_family():
    rng = np.random.default_rng(1)
    counts = pd.DataFrame({"y": rng.negative_binomial(2, 0.3, 300)})
    assert "place of your own family." in str(wmlr.fit("y ~ 1", counts, family="poisson").summary())
    assert "place of your own" not in str(wmlr.fit("y ~ 1", counts).summary())
