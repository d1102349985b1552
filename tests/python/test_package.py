import inspect
import subprocess
import sys
from pathlib import Path

import pytest
from nanobind.stubgen import StubGen

import wmlr
from wmlr import __main__ as entry


def python(*arguments):
    return subprocess.run([sys.executable, "-P", *arguments], capture_output=True, text=True)


def test_the_stub_is_that_of_the_extension():
    generator = StubGen(wmlr._core)
    generator.put(wmlr._core)
    stub = Path(wmlr.__file__).with_name("_core.pyi")
    assert stub.read_text() == generator.get(), "build the target python_stub"


def test_all_that_is_public_has_a_docstring():
    modules = wmlr, wmlr.engine, wmlr.transport
    items = [getattr(module, name) for module in modules for name in module.__all__]
    for kind in (wmlr.Model, wmlr.MixedLinearRegression, wmlr.Summary):
        arguments = inspect.signature(kind).parameters  # The class's docstring has these.
        names = [name for name in vars(kind) if not name.startswith("_") and name not in arguments]
        items += [vars(kind)[name] for name in names]
    assert [item for item in items if not inspect.getdoc(item)] == []


def test_importing_loads_no_heavy_package():
    loaded = python("-c", "import sys, wmlr; print(*sys.modules)").stdout.split()
    assert "wmlr" in loaded
    assert not {"flwr", "matplotlib", "pandas", "polars", "pyarrow", "sklearn"} & set(loaded)


def test_the_package_carries_the_command(command, bills, penguins):
    arguments = ["fit", penguins, "--formula", bills.formula, "-k", "2"]
    assert python("-m", "wmlr", *arguments).stdout == command(*arguments)
    assert python("-m", "wmlr", "--version").stdout == f"wmlr {wmlr.__version__}\n"
    refused = python("-m", "wmlr", *arguments, "-k", "0")
    assert (refused.returncode, refused.stderr) == (2, command(*arguments, "-k", 0, status=2))


@pytest.mark.parametrize(("error", "status"), [("InputError", 2), ("FitError", 3), ("Error", 1)])
def test_a_subcommand_in_python_fails_as_the_others_do(
    monkeypatch, tmp_path, capsys, error, status
):
    (tmp_path / f"raises_{error}.py").write_text(
        f"import wmlr\ndef main(arguments): raise wmlr.{error}(arguments[1])"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(entry.SUBCOMMANDS, "extra", (f"raises_{error}", ""))
    monkeypatch.setattr(sys, "argv", ["wmlr", "extra", "no good"])
    assert entry.main() == status
    assert capsys.readouterr().err == "wmlr: error: no good\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("wmlr pr", ["predict", "profile"]), ("wmlr fit --fam", ["--family"]), ("wmlr fit da", [])],
)
def test_bash_completes_subcommands_and_flags_and_leaves_files_to_itself(command, typed, offered):
    ask = f"COMP_WORDS=({typed}); COMP_CWORD={typed.count(' ')}; _wmlr; echo ${{COMPREPLY[@]}}"
    said = subprocess.check_output(["bash", "-c", command("completion") + ask], text=True)
    assert said.split() == offered
