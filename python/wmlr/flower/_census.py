"""The descriptions of masked sites, which the analyst completes from totals.

Such a site gives no count of its own. It names only its common levels, or else those that the
roster declares.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from wmlr._errors import Error, InputError
from wmlr.flower._protocol import Numbers
from wmlr.flower._roster import Roster

Description = dict[str, Any]


def _factors(description: Description) -> list[Description]:
    return [variable for variable in description["variables"] if variable["categorical"]]


def _set_levels(variable: Description, levels: Sequence[str]) -> None:
    variable.update(levels=sorted(levels), level_rows=[0] * len(levels))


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
    """Gives the sites counts that have these totals, which are all that a fit needs of them.

    They are of the complete rows, the dropped rows, and each column's missing cells.
    """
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
