"""What an operator has agreed to. It is checked before a question touches the table."""

import json
import os
import re
import shlex
from argparse import ArgumentError, ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from wmlr import _core
from wmlr._errors import InputError
from wmlr.flower._profiles import COLUMNS, split_columns, with_columns
from wmlr.flower._roster import Roster, fingerprint_of
from wmlr.flower._shapes import SHAPE, allows_shapes, with_shapes

_FORMULAS = {"formula", "class_formula", "sigma_formula", "shared", "random", "nested"}
_SPACES = r"""(`[^`]*`|"[^"]*"|'[^']*')|\s"""  # Those in a name or a level stay.


def specification_of(model: str) -> str:
    """Of a formula and then flags, such as "y ~ x --group ward", as a question would hold it.

    Each --column is one that may be profiled. Only --shape auto itself approves the shapes.
    """
    profile = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    profile.add_argument("--column", action="append", default=[])
    formula, *flags = re.split(r"\s(?=--[a-z])", model, maxsplit=1)
    try:
        known, others = profile.parse_known_args(shlex.split("".join(flags)))
        words = ["study", "--quiet", "--formula", formula, *others]
        if fit := _core.FlowerFit.parse([os.fsencode(word) for word in words]):
            return with_columns(with_shapes(fit.specification, fit.names_shapes), known.column)
    except (InputError, ValueError, ArgumentError) as error:
        raise InputError(f"--approve '{model}': {error}") from None
    raise InputError(f"--approve '{model}' is not a model")


def _members(specification: str) -> dict[str, object]:
    """Formulas lose their spaces.

    A column of weights is one approval whether it counts rows or is a survey's, since a fit takes
    fractions for the second.
    """
    try:
        members: dict[str, Any] = json.loads(specification)
        for name in _FORMULAS & members.keys():
            members[name] = re.sub(_SPACES, r"\1", members[name])
        for name, formula in members.get("parameter_formulas", {}).items():
            members["parameter_formulas"][name] = re.sub(_SPACES, r"\1", formula)
        if others := members.get("other_formulas"):
            members["other_formulas"] = [_members(json.dumps(other)) for other in others]
    except (ValueError, AttributeError, TypeError):
        raise InputError("the message is malformed") from None
    grouped = members.get("group") or members.get("group_scope") == "site"
    counts = "group_weights" if grouped else "row_weights"
    if "sampling_weights" in members and not members.get(counts):
        members[counts] = members.pop("sampling_weights")
    return members


def _differences(specification: str, approval: str) -> list[str]:
    """Every member counts, so no option can go unapproved. But a question may ask for less: for
    only some of the profiles, for no shapes, or for none of the known classes, which a saved model
    has dropped."""
    asked, approved = _members(specification), _members(approval)
    names = [name for name in approved | asked if approved.get(name) != asked.get(name)]
    if set(split_columns(specification)[1]) <= set(split_columns(approval)[1]):
        names = [name for name in names if name != COLUMNS]
    names = [name for name in names if name in asked or name not in ("start_classes", SHAPE)]
    if "sampling_weights" in json.loads(specification).keys() - asked.keys():  # As it was asked.
        return [re.sub("^(row|group)_weights$", "sampling_weights", name) for name in names]
    return names


def _as_written(specification: str, approval: str, offered: list[str]) -> str:
    """Without what an approval of shapes covers, so that the chosen one can be checked too."""
    model, columns = split_columns(specification)
    if allows_shapes(approval) and not allows_shapes(specification):
        with suppress(InputError):
            plain = _core.without_shape(model, split_columns(approval)[0], offered)
            return with_columns(plain, columns)
    return specification


@dataclass(frozen=True)
class Consent:
    specifications: Sequence[str]  # If there are none, any model of the columns will do.
    last_day: date | None
    roster: Roster | None
    offered: list[str]  # The columns.

    def objections(self, specification: str, roster: str) -> Iterator[str]:
        if self.last_day and date.today() > self.last_day:
            yield f"its consent ended on {self.last_day}"
        if roster != fingerprint_of(self.roster):
            if not self.roster:
                yield "it has no roster, so it cannot use masks"
            elif roster:
                yield "it has pinned another roster"
            else:
                yield "it answers only under masks"
        differing = self._least_difference(specification) if self.specifications else []
        if differing == [SHAPE]:
            yield (
                "its operator has approved this model only as written, so fit it with "
                "--shape plain, or ask them to add --shape auto to their approval"
            )
        elif differing:
            yield f"its operator has not approved this model's {', '.join(differing)}"

    def _least_difference(self, specification: str) -> list[str]:
        """From any approved model."""
        differences = (
            _differences(_as_written(specification, approval, self.offered), approval)
            for approval in self.specifications
        )
        return [name.replace("_", " ") for name in min(differences, key=len)]
