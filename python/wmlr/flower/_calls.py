"""The one HTTPS call of the built-in route.

A site posts its last reply, if it has one, and the response is its next question, if there is one.
Both start with the question's ticket, so that a late reply answers no later question.
Every response to a registered key carries a new challenge, which the site's next call must sign.
"""

import hashlib
from http import HTTPStatus

PATH = "/wmlr/rounds"
KEY_HEADER = "wmlr-key"
SIGNATURE_HEADER = "wmlr-signature"
CHALLENGE_HEADER = "wmlr-challenge"

TICKET_BYTES = 16
HOLD_SECONDS = 10  # The longest that a call waits for a question.

UNSIGNED = HTTPStatus.UNAUTHORIZED
UNREGISTERED = HTTPStatus.FORBIDDEN
LEFT_OUT = HTTPStatus.CONFLICT
OVER = HTTPStatus.GONE


def key_name(public_key: bytes) -> str:
    return hashlib.sha256(public_key).hexdigest()


def statement(certificate: str, challenge: str) -> bytes:
    """What a site signs. It names the study, so no other study would accept the signature."""
    return f"wmlr call {hashlib.sha256(certificate.encode()).hexdigest()} {challenge}".encode()
