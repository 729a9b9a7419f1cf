"""Uploads and downloads. They use plain HTTP, where a large file cannot break the page's websocket."""

import hashlib
import io
from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakValueDictionary

from tornado.ioloop import IOLoop
from tornado.web import HTTPError, RequestHandler, stream_request_body

from doxa.config.context import InputFiles
from doxa.core.errors import InputError
from doxa.io.tables import MAX_BYTES, require_file_size

_RETENTION_SECONDS = 3600
_MAX_STORE_BYTES = 2 * MAX_BYTES

DOWNLOADS: dict[str, Callable[[], str]] = {}
"""The function that formats each open page's data, by the page's secret token."""


class UploadStore:
    """One browser tab's uploads, by digest. It outlives a page, so that a reload or another view keeps it."""

    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}

    def add_file(self, content: bytes) -> str:
        """Store `content` and return its digest. Past the size limit, the oldest files are evicted."""
        digest = hashlib.sha256(content).hexdigest()[:12]
        self.contents.pop(digest, None)
        self.contents[digest] = content
        while sum(map(len, self.contents.values())) > _MAX_STORE_BYTES:
            del self.contents[next(iter(self.contents))]
        return digest

    def extend_lifetime(self) -> None:
        """Keep the store for the retention period, even if no page refers to it."""
        IOLoop.current().call_later(_RETENTION_SECONDS, lambda: self)


_STORES: WeakValueDictionary[str, UploadStore] = WeakValueDictionary()


def get_store(tab_token: str) -> UploadStore:
    """Return the store of the browser tab that holds the secret `tab_token`."""
    return _STORES.setdefault(tab_token, UploadStore())


class UploadedFiles(InputFiles):
    """Input files in memory, by name."""

    def __init__(self, contents: Mapping[str, bytes]) -> None:
        super().__init__()
        self._uploads = contents

    def open(self, name: str) -> Any:
        if name not in self._uploads:
            return name  # a built-in option of a `File` field, which accepts no other path
        file = io.BytesIO(self._uploads[name])
        file.name = name
        return file


@stream_request_body
class UploadHandler(RequestHandler):
    """Stores a file and replies with its digest. Of an oversized file, the browser sends only the size."""

    def prepare(self) -> None:
        # A page of another origin cannot set a custom header, because no preflight request is approved.
        if "X-Doxa-Tab" not in self.request.headers:
            raise HTTPError(403)
        self._content = io.BytesIO()
        self.request.connection.set_max_body_size(MAX_BYTES)  # type: ignore[union-attr]

    def data_received(self, chunk: bytes) -> None:
        self._content.write(chunk)

    def post(self) -> None:
        size = self.get_query_argument("size")
        if not size.isdecimal():
            raise HTTPError(400)
        try:
            require_file_size(self.get_query_argument("name"), int(size))
        except InputError as error:
            self.write({"error": str(error)})
            return
        store = get_store(self.request.headers["X-Doxa-Tab"])
        store.extend_lifetime()
        self.write({"digest": store.add_file(self._content.getvalue())})


class DownloadHandler(RequestHandler):
    """Serves the data of a page's current result as CSV."""

    async def get(self, token: str) -> None:
        if token not in DOWNLOADS:
            raise HTTPError(404)
        self.set_header("Content-Type", "text/csv; charset=utf-8")
        self.write(await IOLoop.current().run_in_executor(None, DOWNLOADS[token]))
