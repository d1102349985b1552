"""The built-in route's two ends in one process, over TLS on loopback."""

import socket
import ssl
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from fake_grid import echo

from wmlr.flower import _calls, _hub, _uplink
from wmlr.flower._hub import Hub
from wmlr.flower._keys import public_form, sign, site_key
from wmlr.flower._loopback import LoopbackStudy
from wmlr.flower._study import Invitation
from wmlr.flower._uplink import Uplink


@pytest.fixture(autouse=True)
def brief_and_direct(monkeypatch):
    monkeypatch.setattr(_calls, "HOLD_SECONDS", 0.02)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def study(tmp_path):
    study = LoopbackStudy(tmp_path)
    for site in "east", "north":
        study.register(site)
    study.invitation = Invitation.read(study.study.invitation_path)
    return study


@pytest.fixture
def hub(study):
    hub = Hub(study.study, ["east"])
    with hub.serving():
        yield hub


def uplink(study, site="east"):
    return Uplink(study.invitation, site_key(study.folder / site))


def ask(study, hub):
    """East, once it has been handed a question, and that question's ticket."""
    east = uplink(study)
    assert east.call(b"")[0] == 401
    assert east.call(b"") == (200, b"")
    assert hub.send({"east": b"?", "north": b"?"}) == ["east"]
    return east, east.call(b"")[1].removesuffix(b"?")


def key_header(study):
    key = site_key(study.folder / "east").public_key()
    return {_calls.KEY_HEADER: _calls.key_name(public_form(key))}


def post(study, signature=""):
    return httpx.post(
        f"https://{study.address}{_calls.PATH}",
        headers=key_header(study) | {_calls.SIGNATURE_HEADER: signature},
        verify=study.invitation.tls_context(),
    )


def test_a_signature_serves_once_and_for_one_study(study, hub, tmp_path):
    challenge = post(study).headers[_calls.CHALLENGE_HEADER]
    other = LoopbackStudy(tmp_path / "other").study.certificate_path.read_text()
    own = study.invitation.certificate

    def signed(certificate, site="east"):
        return sign(_calls.statement(certificate, challenge), site_key(study.folder / site))

    for wrong in signed(other), signed(own + other), signed(own, "north"), "not hex":
        assert post(study, wrong).status_code == 401
    assert hub.connected() == []
    signature = signed(own)
    assert [post(study, signature).status_code for _ in range(2)] == [200, 401]


@pytest.mark.parametrize(("registered", "status"), [(True, b"401"), (False, b"403")])
def test_an_unsigned_call_is_closed_before_its_body_is_sent(study, hub, registered, status):
    headers = {"host": "hub", "content-length": 200_000_000} | (
        key_header(study) if registered else {}
    )
    lines = [f"POST {_calls.PATH} HTTP/1.1", *(f"{name}: {text}" for name, text in headers.items())]
    plain = socket.create_connection(study.study.listen, timeout=30)
    with study.invitation.tls_context().wrap_socket(plain, server_hostname="127.0.0.1") as line:
        line.sendall("\r\n".join([*lines, "", ""]).encode())
        assert line.makefile("rb").read().split()[1] == status


@pytest.mark.parametrize(
    ("site", "notice"),
    [("north", "left out: the analyst has chosen other"), ("stranger", "has not registered")],
)
def test_a_site_is_told_why_it_takes_no_part(study, hub, capfd, site, notice):
    uplink(study, site).attend(echo)
    assert notice in capfd.readouterr().err
    assert hub.connected() == []


def test_a_site_that_waits_for_a_question_is_told_when_the_fit_is_over(study, capfd, monkeypatch):
    monkeypatch.setattr(_calls, "HOLD_SECONDS", 60)
    hub = Hub(study.study, ["east"])
    site = threading.Thread(target=uplink(study).attend, args=[echo])
    with hub.serving():
        site.start()
        while site.is_alive() and not hub.connected():
            time.sleep(0.005)
    site.join()
    assert capfd.readouterr().err == "wmlr: finished: the analyst has no more questions\n"


def test_a_site_goes_through_the_proxy_that_is_set(study, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in "no_proxy", "NO_PROXY", "https_proxy":
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        site = threading.Thread(target=uplink(study).attend, args=[echo])
        site.start()
        proxy.settimeout(30)
        with proxy.accept()[0] as line:
            assert line.recv(1000).startswith(f"CONNECT {study.address} ".encode())
        site.join()


def test_a_question_is_handed_out_until_a_reply_of_any_size_answers_it(study, hub):
    _, ticket = ask(study, hub)
    restarted = uplink(study)
    restarted.call(b"")
    assert restarted.call(bytes(len(ticket)) + b"stale") == (200, ticket + b"?")
    answer = bytes(range(251)) * 80_000
    assert restarted.call(ticket + answer) == (200, b"")
    assert hub.replies() == [("east", answer)]


@pytest.mark.parametrize(("size", "status", "length"), [(984, 200, 984), (985, 413, 0)])
def test_a_reply_that_is_too_long_comes_as_empty(study, hub, monkeypatch, size, status, length):
    east, ticket = ask(study, hub)
    monkeypatch.setattr(_hub, "LARGEST_MESSAGE", 1000)
    assert east.call(ticket + bytes(size))[0] == status
    assert hub.replies() == [("east", bytes(length))]


def test_a_site_does_not_read_a_question_that_is_too_long(study, hub, monkeypatch):
    east, _ = ask(study, hub)
    monkeypatch.setattr(_uplink, "LARGEST_MESSAGE", 10)
    assert east.call(b"") == (413, b"")


@contextmanager
def redirecting(study, target):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(307)
            self.send_header("location", target)
            self.end_headers()

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(study.certificate_path, study.key_path)
    with HTTPServer(study.listen, Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        thread = threading.Thread(target=server.handle_request)
        thread.start()
        yield
        thread.join()


def test_a_site_follows_no_redirect(study, capfd, monkeypatch):
    monkeypatch.setattr(_uplink, "_SILENCE_SECONDS", 5)
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        with redirecting(study.study, f"http://127.0.0.1:{elsewhere.getsockname()[1]}/"):
            uplink(study).attend(echo)
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()
    assert "turned away: with HTTP status 307" in capfd.readouterr().err
