"""The web server, which listens on the loopback interface."""

import socket
import threading
import webbrowser
from contextlib import suppress
from typing import Any

from panel.io.server import get_server
from tornado.ioloop import IOLoop
from tornado.web import ErrorHandler, OutputTransform

from doxa.core.errors import InputError
from doxa.core.interface import format_parameter
from doxa.core.validation import validate_int
from doxa.explorer.page import ASSETS, VIEWS, create_page_factory, warm_up
from doxa.explorer.transfers import DownloadHandler, UploadHandler
from doxa.explorer.worker import SHUTDOWN

ADDRESS = "127.0.0.1"
DEFAULT_PORT = 5006
_OWN_HOSTS = (ADDRESS, "localhost")
# Any other Host header indicates DNS rebinding.
_FOREIGN_HOST = r"(?!(127\.0\.0\.1|localhost)$).*"
_MAX_HEADER_BYTES = 4_000_000  # an address lists every selected agent
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


class _ContentSecurityPolicy(OutputTransform):
    def transform_first_chunk(self, status_code: int, headers: Any, chunk: bytes, finishing: bool) -> Any:
        headers["Content-Security-Policy"] = _POLICY
        return status_code, headers, chunk


def run_server(port: int | None, browser: bool) -> None:
    """Serve every view until interrupted."""
    port = _choose_port(port)
    server = get_server(
        {f"/{view.path}": create_page_factory(view) for view in VIEWS},
        title={f"/{view.path}": f"{view.title} · doxa" for view in VIEWS},
        port=port,
        loop=IOLoop(make_current=False),
        address=ADDRESS,
        websocket_origin=[f"{host}:{port}" for host in _OWN_HOSTS],
        location=False,
        check_unused_sessions_milliseconds=2000,
        static_dirs={"assets": str(ASSETS)},
        extra_patterns=[(r"/uploads", UploadHandler), (r"/downloads/([\w-]+)", DownloadHandler)],
        http_server_kwargs={"max_header_size": _MAX_HEADER_BYTES},
        transforms=[_ContentSecurityPolicy],
    )
    server._tornado.add_handlers(_FOREIGN_HOST, [(r".*", ErrorHandler, {"status_code": 403})])
    server.start()
    threading.Thread(target=warm_up, daemon=True).start()
    address = f"http://{ADDRESS}:{port}/"
    with suppress(KeyboardInterrupt):  # some versions of Panel end the loop on Ctrl+C, and others raise
        print(f"The explorer is at {address}\nPress Ctrl+C to stop it.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.io_loop.start()
    SHUTDOWN.set()


def _choose_port(port: int | None) -> int:
    requested = DEFAULT_PORT if port is None else validate_int("The port", port, 0, 65_535)
    try:
        with socket.create_server((ADDRESS, requested)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        if port is None:
            return _choose_port(0)
        raise InputError(
            f"Port {port} is taken or not allowed. Choose another with {format_parameter('port')}.", "port"
        ) from error
