"""A site behind a proxy, which is a mock on loopback that never connects onwards."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from fake_grid import echo

import wmlr
from wmlr.flower._keys import site_key
from wmlr.flower._loopback import LoopbackStudy
from wmlr.flower._proxy import proxy_for
from wmlr.flower._study import Invitation
from wmlr.flower._uplink import Uplink

ODD_ENTRIES = "fd00::/8, [::1], 10.0.0.0/8,*.corp.example,<local>,a:b:c,:,.,*.,,é.example;x"


@pytest.fixture(autouse=True)
def no_inherited_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def study(tmp_path):
    """It holds its port, on which nothing listens."""
    with LoopbackStudy(tmp_path) as study:
        yield study


@pytest.fixture
def proxy():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        yield server


def url_of(proxy, user=""):
    return f"http://{user}127.0.0.1:{proxy.getsockname()[1]}"


def uplink(study):
    return Uplink(Invitation.read(study.study.invitation_path), site_key(study.folder / "east"))


def attend(site, proxy, status):
    """Gives what the proxy was asked."""
    with ThreadPoolExecutor(1) as pool:
        attending = pool.submit(site.attend, echo)
        with proxy.accept()[0] as line:
            request = line.recv(4096).decode()
            line.sendall(f"HTTP/1.1 {status}\r\nContent-Length: 0\r\n\r\n".encode())
        attending.result()
    return request


@pytest.mark.parametrize("status", ["403 Forbidden", "407 Proxy Authentication Required"])
def test_a_refusal_is_told_once_and_without_the_password(study, proxy, monkeypatch, capfd, status):
    monkeypatch.setenv("HTTPS_PROXY", url_of(proxy, "me:secret@"))
    site = uplink(study)
    for _ in range(2):
        assert "Basic bWU6c2VjcmV0" in attend(site, proxy, status)
    assert capfd.readouterr().err == (
        f"wmlr: refused: the proxy {url_of(proxy)} answers {status} for {study.address}; "
        "trying again\n"
    )


def test_a_proxy_that_finds_no_fit_has_not_refused(study, proxy, monkeypatch, capfd):
    monkeypatch.setenv("HTTPS_PROXY", url_of(proxy))
    attend(uplink(study), proxy, "503 Service Unavailable")
    assert capfd.readouterr().err == (
        f"wmlr: waiting: for a fit at {study.address}; "
        f"the proxy {url_of(proxy)} answers 503 Service Unavailable\n"
    )


def test_a_proxy_that_is_down_is_named(study, monkeypatch, capfd):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HTTPS_PROXY", url_of(unheard))
        uplink(study).attend(echo)
        assert f"no connection through the proxy {url_of(unheard)}" in capfd.readouterr().err


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "ALL_PROXY"])
def test_variables_for_other_addresses_change_nothing(study, proxy, monkeypatch, variable):
    for other in "ALL_PROXY", "HTTP_PROXY":
        monkeypatch.setenv(other, url_of(proxy).replace("http", "socks5"))
    monkeypatch.setenv(variable, url_of(proxy).removeprefix("http://"))
    monkeypatch.setenv("NO_PROXY", ODD_ENTRIES)
    assert attend(uplink(study), proxy, "403 Forbidden").startswith(f"CONNECT {study.address} ")


@pytest.mark.parametrize("scheme", ["socks5://", "socks://"])
def test_a_proxy_of_another_kind_is_named(study, proxy, monkeypatch, capfd, scheme):
    url = url_of(proxy).replace("http://", scheme)
    monkeypatch.setenv("ALL_PROXY", url)
    uplink(study).attend(echo)
    assert capfd.readouterr().err == (
        "wmlr: warning: ALL_PROXY names no HTTP proxy, so it is not used; see HTTPS_PROXY\n"
        f"wmlr: waiting: for a fit at {study.address}\n"
    )
    monkeypatch.setenv("HTTPS_PROXY", url)
    with pytest.raises(wmlr.InputError, match="HTTPS_PROXY must name an HTTP proxy"):
        uplink(study)


@pytest.mark.parametrize("url", ["http://127.0.0.1:port", "http://", "://"])
def test_a_malformed_proxy_is_named(monkeypatch, url):
    monkeypatch.setenv("HTTPS_PROXY", url)
    with pytest.raises(wmlr.InputError, match="HTTPS_PROXY must name an HTTP proxy"):
        proxy_for("127.0.0.1:443")


@pytest.mark.parametrize(
    ("address", "exempting", "others"),
    [
        (
            "Hub.Study.example:443",
            "* study.example .study.example *.study.EXAMPLE https://hub.study.example:443/",
            "dy.example hub.study hub.study.example:444 0.0.0.0/0",
        ),
        ("192.0.2.7:9092", "192.0.2.7 192.0.2.7:9092 192.0.2.1/24", "192.0.2.70 192.0.3.0/24 ::/0"),
        ("[2001:db8::1]:443", "2001:db8::1 [2001:db8::1]:443 2001:db8::/32", "2001:db8::2"),
    ],
)
def test_no_proxy_exempts_the_addresses_that_it_names(
    proxy, monkeypatch, address, exempting, others
):
    """This only chooses a route. Nothing is called."""
    monkeypatch.setenv("HTTPS_PROXY", url_of(proxy))
    for entry in [*exempting.split(), *others.split()]:
        monkeypatch.setenv("NO_PROXY", f"{ODD_ENTRIES},{entry}")
        assert (proxy_for(address) is None) == (entry in exempting.split()), entry
