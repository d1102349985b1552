"""The library's warnings as data, worded with the names of Python's arguments."""

import json
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from wmlr import _core
from wmlr._errors import FitWarning
from wmlr._options import ARGUMENTS, Names


@dataclass(frozen=True)
class Message:
    """A warning as data. Test its `code`, since its wording may change."""

    code: str
    """Such as "outliers". It is empty for a warning in a file from an earlier release."""
    text: str
    component: int | None
    """From 1, as in the summary."""
    terms: list[str]
    """The terms, columns or levels that it is about."""
    place: str
    """The file and its lines, or the table and its rows."""
    values: dict[str, float]
    remedy: list[tuple[str, str]]
    """Arguments of which any one may help, each with a value or with ""."""

    def __str__(self) -> str:
        return self.text


def worded(details: list[dict[str, Any]], names: Names = ARGUMENTS) -> list[Message]:
    """From the `warning_details` of the library's JSON."""
    return [
        Message(
            each["code"],
            text,
            each["component"] or None,
            each["terms"],
            each["place"],
            each["values"],
            [(names.get(one["name"], one["name"]), one["value"]) for one in each["remedy"]],
        )
        for each, text in zip(details, _core.sentences(json.dumps(details), names), strict=True)
    ]


def warn_of(messages: Iterable[Message], stacklevel: int) -> None:
    """`stacklevel` counts from the caller, as that of `warnings.warn` does."""
    for message in messages:
        warning = FitWarning(message.text)
        warning.code = message.code
        warnings.warn(warning, stacklevel=stacklevel + 1)
