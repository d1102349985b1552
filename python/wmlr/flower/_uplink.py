"""A site's end of the built-in route. See _calls.py.

It listens on no port, runs no code but the wmlr that is installed here, and calls no address
but the invitation's, which it may reach through the operator's proxy.
"""

import ssl
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import NoReturn

import httpx
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey

from wmlr._errors import InputError
from wmlr.flower import _calls
from wmlr.flower._console import say
from wmlr.flower._keys import public_form, sign
from wmlr.flower._protocol import LARGEST_MESSAGE
from wmlr.flower._proxy import proxy_for
from wmlr.flower._study import Invitation

_RECONNECT_SECONDS = 1
_SILENCE_SECONDS = 6 * _calls.HOLD_SECONDS
_PIECE_BYTES = 1 << 16
_NOTICES: dict[int, tuple[str, str]] = {
    HTTPStatus.OK: ("connected", "a fit is under way"),
    _calls.UNREGISTERED: ("turned away", "the analyst has not registered this key; trying again"),
    _calls.LEFT_OUT: ("left out", "the analyst has chosen other sites for this fit"),
    _calls.OVER: ("finished", "the analyst has no more questions"),
}

Respond = Callable[[bytes], bytes]  # From a question to its answer.


def _certificate_fault(error: BaseException | None) -> str | None:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error.verify_message if isinstance(error, ssl.SSLCertVerificationError) else None


class Uplink:
    def __init__(self, invitation: Invitation, key: EllipticCurvePrivateKey) -> None:
        self._invitation = invitation
        self._key = key
        self._challenge = ""
        self._notice = ("", "")
        self._proxy = proxy_for(invitation.address)
        self._client = httpx.Client(
            proxy=self._proxy,
            trust_env=False,
            base_url=f"https://{invitation.address}",
            headers={_calls.KEY_HEADER: _calls.key_name(public_form(key.public_key()))},
            verify=invitation.tls_context(),
            follow_redirects=False,
            timeout=_SILENCE_SECONDS,
        )

    def serve(self, open_site: Callable[[], Respond]) -> NoReturn:
        self._wait()
        while True:
            self.attend(open_site)
            time.sleep(_RECONNECT_SECONDS)

    def attend(self, open_site: Callable[[], Respond]) -> None:
        """Answers until the coordinator goes or turns it away. The site, and its rows, go then."""
        try:
            status, body = self.call(b"")
            if status == _calls.UNSIGNED:  # It has brought the first challenge.
                status, body = self.call(b"")
            respond = None
            while status == HTTPStatus.OK:
                self._tell(*_NOTICES[status])
                reply = b""
                if body:
                    respond = respond or open_site()
                    reply = body[: _calls.TICKET_BYTES] + respond(body[_calls.TICKET_BYTES :])
                status, body = self.call(reply)
        except httpx.RequestError as error:
            if fault := _certificate_fault(error):
                raise InputError(
                    f"{self._invitation.address} does not hold the invitation's certificate "
                    f"({fault}); nothing was sent to it"
                    + (f". See whether {self._route} inspects TLS" if self._proxy else "")
                ) from None
            self._tell_failure(error)
        else:
            self._tell(*_NOTICES.get(status, ("turned away", f"with HTTP status {status}")))

    def call(self, reply: bytes) -> tuple[int, bytes]:
        statement = _calls.statement(self._invitation.certificate, self._challenge)
        headers = {
            _calls.SIGNATURE_HEADER: sign(statement, self._key),
            "content-length": str(len(reply)),
        }
        # The timeout is for each piece, so a large reply may take as long as it needs.
        pieces = (reply[at : at + _PIECE_BYTES] for at in range(0, len(reply), _PIECE_BYTES))
        with self._client.stream("POST", _calls.PATH, content=pieces, headers=headers) as response:
            self._challenge = response.headers.get(_calls.CHALLENGE_HEADER, "")
            body = bytearray()
            for piece in response.iter_raw():
                body += piece
                if len(body) > LARGEST_MESSAGE:
                    return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, b""
            return response.status_code, bytes(body)

    @property
    def _route(self) -> str:
        """httpx has taken any password out of the proxy's address."""
        return f"the proxy {self._proxy.url}" if self._proxy else ""

    def _tell_failure(self, error: httpx.RequestError) -> None:
        if isinstance(error, httpx.ProxyError):  # Its text is the status, and then the reason.
            answer = f"{self._route} answers {str(error).strip()}"
            # A proxy also answers 502, 503 or 504 between fits, when nothing listens there.
            if str(error).startswith("5"):
                self._wait(f"; {answer}")
            else:
                self._tell("refused", f"{answer} for {self._invitation.address}; trying again")
        elif self._proxy and isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
            self._wait(f"; no connection through {self._route}: {error}")
        else:
            self._wait()

    def _wait(self, detail: str = "") -> None:
        self._tell("waiting", f"for a fit at {self._invitation.address}{detail}")

    def _tell(self, kind: str, text: str) -> None:
        if self._notice != (kind, text):
            self._notice = kind, text
            say(kind, text)
