"""How a pooled profile travels in the messages of a fit, and a site's part in it.

Its columns are one more member of the specification, so consent and the log cover them. Round 1
describes them too. In the later rounds the model and the request take the place of the schema.
"""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from wmlr import _core
from wmlr._errors import InputError
from wmlr.flower._census import declare_levels

if TYPE_CHECKING:
    from wmlr.flower._site_settings import SiteSettings

COLUMNS = "profile"  # A member of the specification.
DESCRIBED = "profiled"  # A member of the description.


def with_columns(specification: str, columns: Sequence[str]) -> str:
    return json.dumps(json.loads(specification) | {COLUMNS: list(columns)})


def split_columns(specification: str) -> tuple[str, list[str]]:
    """The model's own specification, and the columns, of which a fit has none."""
    try:
        members = json.loads(specification)
        columns = members.pop(COLUMNS, [])
    except (ValueError, AttributeError, TypeError):
        raise InputError("the message is malformed") from None
    if not (isinstance(columns, list) and all(isinstance(name, str) for name in columns)):
        raise InputError("the message is malformed")
    return (json.dumps(members) if columns else specification), columns


def pack_question(model: _core.StudyModel, request: str) -> str:
    return json.dumps({"model": model.to_json(), "request": request})


def unpack_question(text: str) -> tuple[_core.StudyModel, str]:
    try:
        fields = json.loads(text)
        return _core.StudyModel.from_json(fields["model"]), str(fields["request"])
    except (ValueError, LookupError, TypeError):
        raise InputError("the message is malformed") from None


def read_columns(settings: "SiteSettings", specification: str) -> _core.GuardedProfile:
    """For a site. It reads them afresh for each question, as a profile has only a few."""
    source = _core.Source.file(settings.data, settings.csv_format)
    model, columns = split_columns(specification)
    return _core.GuardedProfile(settings.policy, settings.threads, source, model, columns)


def describe_columns(settings: "SiteSettings", specification: str) -> list[dict[str, Any]]:
    profile, roster = read_columns(settings, specification), settings.consent.roster
    columns: list[dict[str, Any]] = json.loads(profile.description)
    if roster and roster.levels:
        declare_levels({"variables": columns}, profile.own_levels, roster)
    return columns
