"""Who can reach the explorer."""

import http.client
import socket
import sys
from urllib.parse import urlsplit

import psutil
import pytest

HANDSHAKE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "c2l4dGVlbiBsZXR0ZXJzIQ==",
}


def get_status(url, path, method="GET", **headers):
    """Return the status code from the test's server. A foreign name appears only in a header."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)
    try:
        connection.request(method, path, headers=headers)
        return connection.getresponse().status
    finally:
        connection.close()


def test_it_listens_on_loopback_alone(url):
    [server] = [child for child in psutil.Process().children() if "explore" in child.cmdline()]
    connections = [each for each in psutil.net_connections() if each.pid == server.pid]
    listening = [each.laddr for each in connections if each.status == psutil.CONN_LISTEN]
    assert listening == [("127.0.0.1", urlsplit(url).port)]


@pytest.mark.parametrize("path", ["/", "/polls", "/assets/page.js", "/static/js/bokeh.min.js"])
def test_foreign_host_headers_are_refused(url, path):
    port = urlsplit(url).port
    assert get_status(url, path, Host=f"localhost:{port}") == 200
    for name in "elsewhere.invalid", "localhost.elsewhere.invalid", "127.0.0.1.invalid":
        assert get_status(url, path, Host=f"{name}:{port}") == 403


def test_foreign_websocket_origins_are_refused(url):
    assert get_status(url, "/ws", Origin=url.rstrip("/"), **HANDSHAKE) == 101
    for origin in "http://elsewhere.invalid", "http://127.0.0.1:1":
        assert get_status(url, "/ws", Origin=origin, **HANDSHAKE) == 403


def test_transfers_need_a_token(url):
    assert get_status(url, "/downloads/other") == 404
    assert get_status(url, "/uploads?name=a.csv&size=0", "POST") == 403
    assert get_status(url, "/uploads?name=a.csv&size=0", "POST", **{"X-Doxa-Tab": "own"}) == 200


def test_a_taken_port_is_named(cli):
    pytest.importorskip("panel")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("explore", "--no-browser", "--port", taken.getsockname()[1])
    assert result.code == 2
    assert "Choose another with --port" in result.err


def test_without_the_extra_it_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "panel", None)
    result = cli("explore")
    assert result.code == 2
    assert 'pip install ".[explore]"' in result.err
