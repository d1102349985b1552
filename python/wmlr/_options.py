"""Keyword arguments, on their way to the library's tables of options and in its messages."""

import json
import numbers
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal, TypeVar

import numpy as np

from wmlr import _core
from wmlr._errors import Error, InputError

Target = TypeVar(
    "Target", _core.FitSettings, _core.CsvFormat, _core.PredictOptions, _core.CurveOptions
)

Components = int | Sequence[int]

# A value in any column, as -999; in one column, as "age=99" or {"age": 99}; or a list of values.
Values = str | float | Sequence[str | float] | Mapping[str, str | float | Sequence[str | float]]
Totals = Literal["drop", "keep"]
Quotes = Literal["enclose", "text"]
DateOrder = Literal["dmy", "mdy"]

# From an option's keyword in the library to the name of its argument, where they differ.
Names = Mapping[str, str]
ARGUMENTS: Names = {"lambda": "lambda_"}


def refusal(name: str, value: object, kind: str) -> InputError:
    return InputError(f"{name} is {reprlib.repr(value)}, but must be {kind}")


def configured(target: Target, names: Names = ARGUMENTS, /, **options: object) -> Target:
    """Set each option that is not None."""
    for keyword, value in options.items():
        if value is None:
            continue
        try:
            target.set(
                keyword, value.tolist() if isinstance(value, np.generic | np.ndarray) else value
            )
        except TypeError as expected:
            raise refusal(names.get(keyword, keyword), value, str(expected)) from None
    return target


def options_among(arguments: Mapping[str, object], names: Names = ARGUMENTS) -> dict[str, object]:
    """Those arguments that are options of a fit, by their keywords."""
    named = {keyword: names.get(keyword, keyword) for keyword in _core.FitSettings.keywords()}
    options = {keyword: arguments[name] for keyword, name in named.items() if name in arguments}
    for keyword in "per_group", "parameter_formula":  # One may stand for a list of one.
        if isinstance(options.get(keyword), str):
            options[keyword] = [options[keyword]]
    return options


def reading_among(arguments: Mapping[str, object]) -> dict[str, object]:
    """Those arguments that say how a table is written."""
    return {keyword: arguments[keyword] for keyword in _core.CsvFormat.keywords()}


def csv_format(reading: Mapping[str, object]) -> _core.CsvFormat:
    options = dict(reading)
    if unknown := options.keys() - set(_core.CsvFormat.keywords()):
        raise TypeError(f"there is no argument {min(unknown)!r}")
    if options.get("delimiter") == "tab":
        options["delimiter"] = "\t"
    for keyword in "na", "real":
        if options.get(keyword) is not None:
            options[keyword] = spellings(options[keyword])
    return configured(_core.CsvFormat(), **options)


def spellings(values: object) -> list[object]:
    """As the command takes them. What is no text or number is left for the library to refuse."""
    if isinstance(values, Mapping):
        return [f"{name}={value}" for name, own in values.items() for value in spellings(own)]
    listed = values if isinstance(values, list | tuple | np.ndarray) else [values]
    return [str(value) if isinstance(value, numbers.Real) else value for value in listed]


@contextmanager
def naming_arguments(names: Names = ARGUMENTS) -> Iterator[None]:
    """Errors from within name arguments in place of the command's flags."""
    try:
        yield
    except Error as error:
        if error._marked is not None:
            error.args = tuple(_core.sentences(json.dumps([error._marked]), names))
        raise


def as_list(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def checked_seed(seed: object) -> int:
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) < 2**64:
        raise refusal("seed", seed, "a whole number from 0 to 2^64 - 1")
    return int(seed)
