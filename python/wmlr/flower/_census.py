"""Round 1 under masks: a description's counts are taken out, and travel as masked sums.

They are the complete rows, the dropped rows, each column's missing cells, and the rows of each
level that the roster declares. Other levels are not counted, as the sites share no list of them.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from wmlr._errors import InputError
from wmlr.flower._console import say
from wmlr.flower._protocol import Numbers
from wmlr.flower._roster import Roster

Description = dict[str, Any]

_FACTOR = r"^(?:(?:factor|relevel|C)\()+(`[^`]*`|[^,)]*).*\)$"


def _column_of(variable: Description) -> str:
    return re.sub(_FACTOR, r"\1", variable["name"]).strip("`")


def _declared(roster: Roster) -> list[tuple[str, str]]:
    return sorted((column, level) for column, levels in roster.levels.items() for level in levels)


def _factors(description: Description) -> list[Description]:
    return [variable for variable in description["variables"] if variable["categorical"]]


def count_size(description: Description, roster: Roster) -> int:
    return 2 + len(description["missing"]) + len(_declared(roster))


def _require_declared(column: str, levels: Sequence[str], roster: Roster) -> None:
    """Only the operator is shown the level, which is often a typo."""
    if column not in roster.levels:
        raise InputError(f"'{column}' is categorical, and the roster declares no levels for it")
    if strays := sorted(set(levels) - set(roster.levels[column])):
        say("not sent", f"the roster lacks the level '{strays[0]}' of '{column}'")
        raise InputError(f"'{column}' has a level that the roster does not declare")


def take_counts(description: Description, columns: Sequence[str], roster: Roster) -> Numbers:
    """Leaves zeros in their place, and the roster's levels in place of the site's own."""
    level_rows = dict.fromkeys(_declared(roster), 0)
    for variable in _factors(description):
        if roster.levels:
            column = _column_of(variable)
            _require_declared(column, variable["levels"], roster)
            for level, rows in zip(variable["levels"], variable["level_rows"], strict=True):
                level_rows[column, level] = rows
            variable["levels"] = sorted(roster.levels[column])
        variable["level_rows"] = [0] * len(variable["levels"])
    missing = dict.fromkeys(sorted(columns), 0)
    missing |= {cells["column"]: cells["rows"] for cells in description["missing"]}
    counts = [description["rows"], description["rows_dropped"], *missing.values()]
    description.update(rows=0, rows_dropped=0)
    description["missing"] = [{"column": column, "rows": 0} for column in missing]
    return np.array([*counts, *level_rows.values()], float)


def restore_counts(descriptions: Sequence[Description], totals: Numbers, roster: Roster) -> None:
    """Gives the sites counts that have these totals, which are all that a fit needs of them."""
    counts = map(round, totals.tolist())
    rows, dropped = next(counts), next(counts)
    first = descriptions[0]
    missing = [cells | {"rows": next(counts)} for cells in first["missing"]]
    level_rows = dict(zip(_declared(roster), counts, strict=True))
    for index, description in enumerate(descriptions):
        description.update(rows=(rows + index) // len(descriptions), missing=[])
        for variable in _factors(description) if roster.levels else ():
            column = _column_of(variable)
            seen = [level for level in variable["levels"] if level_rows[column, level]]
            variable["levels"] = seen
            variable["level_rows"] = [0 if index else level_rows[column, level] for level in seen]
    first.update(rows_dropped=dropped, missing=[cells for cells in missing if cells["rows"]])
