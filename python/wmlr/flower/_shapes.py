"""How a fit that chooses a shape travels in the messages.

It says so in one more member of the specification, so consent and the log cover it from round 1.
Each shape has a design of its own, and a round asks about several. Question.shapes lists them, each
as its variant of the specification, its schema, and the length of its part of the request.

SHAPES_ROUND asks two things of each new design: whether the rows do not suit it, as 0 has no
logarithm, and whether the site's policy refuses it. Under masks only the totals are seen.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wmlr import _core
from wmlr._errors import InputError
from wmlr.flower._protocol import Numbers, Question, unpack

SHAPE = "shape"  # A member of the specification.
MOST_DESIGNS = 64  # That a site holds at once.


class Terms(NamedTuple):
    variant: str  # Empty for the model as written.
    schema: str


class Part(NamedTuple):
    terms: Terms
    request: bytes = b""
    size: int = 0  # Of the reply.


def with_shapes(specification: str, shapes: bool) -> str:
    return json.dumps(json.loads(specification) | {SHAPE: "auto"}) if shapes else specification


def allows_shapes(specification: str) -> bool:
    return SHAPE in json.loads(specification)


def parts_of(session: _core.StudyFit | _core.StudyCheck) -> list[Part]:
    return [Part(Terms(*part[:2]), *part[2:]) for part in session.parts()]


def about(question: Question, parts: Sequence[Part]) -> Question:
    request = b"".join(part.request for part in parts)
    if len(parts) == 1 and not parts[0].terms.variant:
        return replace(question, schema=parts[0].terms.schema, request=request)
    shapes = [(*part.terms, len(part.request) // 8) for part in parts]
    return replace(question, shapes=json.dumps(shapes), request=request)


def _listed(question: Question) -> list[tuple[str, str, int]]:
    if not question.shapes:
        return [("", question.schema, len(question.request) // 8)]
    try:
        listed = [
            (variant, schema, count) for variant, schema, count in json.loads(question.shapes)
        ]
    except (ValueError, TypeError, RecursionError):
        listed = []
    sound = all(tuple(map(type, each)) == (str, str, int) and each[2] >= 0 for each in listed)
    if not (sound and 0 < len(listed) <= MOST_DESIGNS):
        raise InputError("the message is malformed")
    return listed


def terms_in(question: Question) -> list[Terms]:
    return [Terms(variant, schema) for variant, schema, _ in _listed(question)]


def requests_in(question: Question) -> list[Numbers]:
    counts = [count for *_, count in _listed(question)]
    numbers = unpack(question.request)
    if sum(counts) != len(numbers):
        raise InputError("the message is malformed")
    return np.split(numbers, np.cumsum(counts)[:-1])
