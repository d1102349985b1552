"""Round 1 under masks: a description's counts are taken out, and travel as masked sums.

They are the complete rows, the dropped rows, and each column's missing cells. Levels are not
counted. A site names only its common levels, or else those that the roster declares.
"""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from wmlr._errors import Error, InputError
from wmlr.flower._console import say
from wmlr.flower._protocol import Numbers
from wmlr.flower._roster import Roster

Description = dict[str, Any]

_FACTOR = r"^(?:(?:factor|relevel|C)\()+(`[^`]*`|[^,)]*).*\)$"


def _column_of(variable: Description) -> str:
    return re.sub(_FACTOR, r"\1", variable["name"]).strip("`")


def _factors(description: Description) -> list[Description]:
    return [variable for variable in description["variables"] if variable["categorical"]]


def _set_levels(variable: Description, levels: Sequence[str]) -> None:
    variable.update(levels=sorted(levels), level_rows=[0] * len(levels))


def declare_levels(
    description: Description, own_levels: Sequence[Sequence[str]], roster: Roster
) -> None:
    """Puts the roster's levels in place of the site's own. Only the operator is shown a stray."""
    for variable, levels in zip(description["variables"], own_levels, strict=True):
        if not variable["categorical"]:
            continue
        if (column := _column_of(variable)) not in roster.levels:
            raise InputError(f"'{column}' is categorical, and the roster declares no levels for it")
        if strays := sorted(set(levels) - set(roster.levels[column])):
            say("not sent", f"the roster lacks the level '{strays[0]}' of '{column}'")
            raise InputError(f"'{column}' has a level that the roster does not declare")
        _set_levels(variable, roster.levels[column])
        if sorted(variable.get("order", ())) != variable["levels"]:  # It would tell which are here.
            variable["order"] = []


def take_counts(description: Description, columns: Sequence[str]) -> Numbers:
    """Leaves zeros in their place."""
    missing = dict.fromkeys(sorted(columns), 0)
    missing |= {cells["column"]: cells["rows"] for cells in description["missing"]}
    counts = [description["rows"], description["rows_dropped"], *missing.values()]
    description.update(rows=0, rows_dropped=0)
    description["missing"] = [{"column": column, "rows": 0} for column in missing]
    return np.array(counts, float)


def count_size(description: Description) -> int:
    return 2 + len(description["missing"])


def share_levels(named: list[tuple[str, str]], roster: Roster) -> list[tuple[str, str]]:
    """Gives every site the levels that any has named, since a site may have named none."""
    levels = defaultdict(set)
    with suppress(ValueError, LookupError, TypeError):  # The library says what is malformed.
        descriptions = {site: json.loads(text) for site, text in named}
        variables = [each for fields in descriptions.values() for each in _factors(fields)]
        for variable in variables:
            levels[variable["name"]].update(variable["levels"])
        for variable in variables:
            _set_levels(variable, list(levels[variable["name"]]))
        named = [(site, json.dumps(fields)) for site, fields in descriptions.items()]
    for name, known in levels.items():
        if len(known) < 2:
            raise InputError(
                f"'{name}' has under two levels that {roster.min_people} people have at some one "
                "site; leave it out, or declare its levels in the roster"
            )
    return named


def restore_counts(descriptions: Sequence[Description], totals: Numbers) -> None:
    """Gives the sites counts that have these totals, which are all that a fit needs of them."""
    if not np.isfinite(totals).all():
        raise Error("round 1: a site has sent no counts")
    counts = map(round, totals.tolist())
    rows, dropped = next(counts), next(counts)
    first = descriptions[0]
    missing = [cells | {"rows": next(counts)} for cells in first["missing"]]
    for index, description in enumerate(descriptions):
        description.update(rows=(rows + index) // len(descriptions), missing=[])
    first.update(rows_dropped=dropped, missing=[cells for cells in missing if cells["rows"]])


def keep_levels(descriptions: Sequence[Description], schema: str) -> None:
    """Leaves each factor the levels of this schema, which are those that somebody has."""
    try:
        used = {factor["variable"]: factor["levels"] for factor in json.loads(schema)["factors"]}
        for description in descriptions:
            for variable in _factors(description):
                _set_levels(variable, used.get(variable["name"]) or variable["levels"])
    except (ValueError, LookupError, TypeError):
        raise Error("a site's list of the levels in use is malformed") from None
