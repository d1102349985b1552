"""The analyst's end of the built-in route, which the sites call directly. See _calls.py."""

import asyncio
import secrets
import socket
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from wmlr._errors import InputError
from wmlr.flower import _calls
from wmlr.flower._keys import is_signed
from wmlr.flower._protocol import LARGEST_MESSAGE
from wmlr.flower._study import Study

_PULL_SECONDS = 0.25


@dataclass
class _Node:
    site: str
    key: bytes
    chosen: bool
    challenge: str = field(default_factory=secrets.token_hex)
    connected: bool = False
    question: bytes = b""  # With its ticket. It stays until answered, so a restart loses nothing.
    asked: asyncio.Event = field(default_factory=asyncio.Event)


def _turn_away(status: HTTPStatus, challenge: str = "") -> Response:
    """Closing the connection leaves the call's body unread."""
    return Response(None, status, {"connection": "close", _calls.CHALLENGE_HEADER: challenge})


class Hub:
    def __init__(self, study: Study, chosen: Collection[str]) -> None:
        keys = study.site_keys([])
        self.sites = sorted(site for site in keys if site in chosen)
        self._nodes = {site: _Node(site, key, site in chosen) for site, key in keys.items()}
        self._callers = {_calls.key_name(node.key): node for node in self._nodes.values()}
        self._study = study
        self._certificate = study.certificate_path.read_text()
        self._awaited: dict[str, bytes] = {}  # The ticket of each site's open question.
        self._latest: list[str] = []  # The sites that were asked last.
        self._replies: dict[str, bytes] = {}
        self._replied = threading.Condition()
        self._loop = asyncio.new_event_loop()
        self._over = False

    def connected(self) -> list[str]:
        return [site for site, node in self._nodes.items() if node.connected]

    def send(self, questions: Mapping[str, bytes]) -> list[str]:
        sites = [site for site in self.connected() if site in questions]
        with self._replied:
            self._latest = sites or self._latest
            for site in sites:
                self._awaited[site] = secrets.token_bytes(_calls.TICKET_BYTES)
                self._replies.pop(site, None)
                question = self._awaited[site] + questions[site]
                self._loop.call_soon_threadsafe(self._post, self._nodes[site], question)
        return sites

    def replies(self) -> list[tuple[str, bytes]]:
        """Waits a moment for those last asked, which spares its caller from polling fast."""
        with self._replied:
            self._replied.wait_for(
                lambda: self._awaited.keys().isdisjoint(self._latest), _PULL_SECONDS
            )
            replies, self._replies = self._replies, {}
        return list(replies.items())

    @contextmanager
    def serving(self) -> Iterator[None]:
        config = uvicorn.Config(
            Starlette(routes=[Route(_calls.PATH, self._exchange, methods=["POST"])]),
            ssl_certfile=self._study.certificate_path,
            ssl_keyfile=self._study.key_path,
            http="h11",  # It limits the size of headers.
            lifespan="off",
            ws="none",
            log_level="critical",
            proxy_headers=False,
        )
        config.load()
        server = uvicorn.Server(config)
        listener = self._listen()
        thread = threading.Thread(target=self._serve, args=(server, listener), daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._loop.call_soon_threadsafe(self._dismiss)
            server.should_exit = server.force_exit = True
            thread.join(timeout=5)

    def _listen(self) -> socket.socket:
        host, port = self._study.listen
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def _serve(self, server: uvicorn.Server, listener: socket.socket) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(server.serve([listener]))

    @staticmethod
    def _post(node: _Node, question: bytes) -> None:
        node.question = question
        node.asked.set()

    def _dismiss(self) -> None:
        """Or the calls that are waiting would end as a fault of the server."""
        self._over = True
        for node in self._nodes.values():
            node.asked.set()

    async def _exchange(self, request: Request) -> Response:
        node = self._callers.get(request.headers.get(_calls.KEY_HEADER, ""))
        if node is None:
            return _turn_away(_calls.UNREGISTERED)
        signature = request.headers.get(_calls.SIGNATURE_HEADER, "")
        if not is_signed(_calls.statement(self._certificate, node.challenge), signature, node.key):
            return _turn_away(_calls.UNSIGNED, node.challenge)
        node.challenge = secrets.token_hex()
        headers = {_calls.CHALLENGE_HEADER: node.challenge}
        if not node.chosen:
            return _turn_away(_calls.LEFT_OUT, node.challenge)
        node.connected = True

        pieces, size = [], 0
        async for piece in request.stream():
            pieces.append(piece)
            size += len(piece)
            if size > LARGEST_MESSAGE:
                # As an empty reply, which the round reports as malformed.
                self._accept(node, node.question[: _calls.TICKET_BYTES])
                return _turn_away(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, node.challenge)
        if size:
            self._accept(node, b"".join(pieces))
        with suppress(TimeoutError):
            await asyncio.wait_for(node.asked.wait(), 0 if self._over else _calls.HOLD_SECONDS)
        if self._over:
            return _turn_away(_calls.OVER)
        return Response(node.question, headers=headers)

    def _accept(self, node: _Node, reply: bytes) -> None:
        with self._replied:
            if self._awaited.get(node.site) == reply[: _calls.TICKET_BYTES]:
                del self._awaited[node.site]
                node.question = b""
                node.asked.clear()
                self._replies[node.site] = reply[_calls.TICKET_BYTES :]
                self._replied.notify()
