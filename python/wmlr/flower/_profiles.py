"""How a pooled profile travels in the messages of a fit.

Its columns are one more member of the specification, so consent and the log cover them. Round 1
describes them too. In the later rounds the model and the request take the place of the schema.
"""

import json
from collections.abc import Sequence

from wmlr import _core
from wmlr._errors import InputError
from wmlr.flower._shapes import SHAPE

COLUMNS = "profile"  # A member of the specification.
DESCRIBED = "profiled"  # A member of the description.


def with_columns(specification: str, columns: Sequence[str]) -> str:
    return json.dumps(json.loads(specification) | {COLUMNS: list(columns)})


def split_columns(specification: str) -> tuple[str, list[str]]:
    """The model's own specification, and the columns, of which a fit has none."""
    try:
        members = json.loads(specification)
        columns = members.pop(COLUMNS, [])
        shapes = members.pop(SHAPE, None)
    except (ValueError, AttributeError, TypeError):
        raise InputError("the message is malformed") from None
    if not (isinstance(columns, list) and all(isinstance(name, str) for name in columns)):
        raise InputError("the message is malformed")
    return (json.dumps(members) if columns or shapes else specification), columns


def pack_question(model: _core.StudyModel, request: str) -> str:
    return json.dumps({"model": model.to_json(), "request": request})


def unpack_question(text: str) -> tuple[_core.StudyModel, str]:
    try:
        fields = json.loads(text)
        return _core.StudyModel.from_json(fields["model"]), str(fields["request"])
    except (ValueError, LookupError, TypeError):
        raise InputError("the message is malformed") from None
