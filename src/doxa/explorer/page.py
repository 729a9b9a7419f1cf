"""One open page: it receives addresses from the browser, and sends back plots and text."""

import json
import secrets
import threading
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import panel as pn
from bokeh import models
from bokeh.io import curdoc
from bokeh.models.widgets.markups import Div

from doxa.core.progress import Progress
from doxa.explorer.election_view import ElectionView
from doxa.explorer.network_view import NetworkView
from doxa.explorer.poll_view import PollView
from doxa.explorer.results import Message
from doxa.explorer.transfers import DOWNLOADS, UploadStore, get_store
from doxa.explorer.view import Reply, View
from doxa.explorer.worker import Worker
from doxa.io.files import format_csv
from doxa.io.tables.content import MAX_BYTES

ASSETS = Path(__file__).with_name("assets")
VIEWS: list[type[View]] = [NetworkView, ElectionView, PollView]

_WARMED_UP = threading.Event()


def warm_up() -> None:
    """Load or compile what each view needs, before it is requested."""
    try:
        for view, query in [(NetworkView, "preset=wrong_first"), (ElectionView, ""), (PollView, "")]:
            list(view().compute_replies(query, {}))
    finally:
        _WARMED_UP.set()


def create_page_factory(view_class: type[View]) -> Callable[[], pn.Template]:
    """Return the function that starts a session of a view. Panel does not call a `partial`."""
    return lambda: Page(view_class()).template


def format_data(data: pd.DataFrame) -> str:
    """Return `data` as CSV with its index, whose name may also be an agent's label."""
    return format_csv(data.reset_index(allow_duplicates=True))


class _Response(NamedTuple):
    request_id: int
    reply: Reply
    is_complete: bool


class Page:
    """A Bokeh session. Requests and replies are JSON, in the text of hidden models."""

    def __init__(self, view: View) -> None:
        self._document, self._view = curdoc(), view
        self._store, self._data = UploadStore(), pd.DataFrame()
        self._request_id, self._search_text = 0, ""
        self._worker = Worker(
            self._bind_to_server(self._show_reply),
            self._bind_to_server(self._show_progress),
            self._bind_to_server(self._show_failure),
        )
        self._token = secrets.token_urlsafe()
        DOWNLOADS[self._token] = lambda: format_data(self._data)
        self._message: dict[str, Any] = {"download": f"/downloads/{self._token}"}
        self._channels = {
            name: Div(name=name, visible=False, render_as_text=True)
            for name in ("request", "search", "reply")
        }
        self._channels["request"].on_change("text", self._receive_request)
        self._channels["search"].on_change("text", self._receive_search)
        self._channels["reply"].js_on_change("text", models.CustomJS(code="doxa.showReply(this.text)"))
        self.template = self._build_template()
        self._document.js_on_event("document_ready", models.CustomJS(code="doxa.connect()"))
        self._document.js_on_event("connection_lost", models.CustomJS(code="doxa.disconnect()"))
        pn.state.on_session_destroyed(self._close_session)

    def _build_template(self) -> pn.Template:
        view = self._view
        template = pn.Template((ASSETS / "page.html").read_text(encoding="utf-8"))
        channels = models.Column(children=list(self._channels.values()), visible=False)
        for name, model in (view.plots | {"channels": channels}).items():
            template.add_panel(f"root_{name}", pn.pane.Bokeh(model, margin=0))
        fields = {
            name: asdict(kind) | {"kind": type(kind).__name__} for name, kind in view.get_fields().items()
        }
        configuration = {
            "fields": fields,
            "presets": {name: preset.settings for name, preset in view.presets.items()},
            "uploadField": view.upload_field,
            "maxBytes": MAX_BYTES,
        }
        # As an attribute's value, the JSON is escaped by the template.
        variables = {"view": view, "views": VIEWS, "configuration": json.dumps(configuration)}
        for name, value in variables.items():
            template.add_variable(name, value)
        return template

    def _close_session(self, context: Any) -> None:
        del DOWNLOADS[self._token]
        self._worker.cancel_tasks()
        self._store.extend_lifetime()

    def _receive_request(self, attribute: str, old: str, new: str) -> None:
        request = json.loads(new)
        self._request_id, self._store = request["id"], get_store(request["tab"])
        uploads = dict(self._store.contents)

        def compute_responses(progress: Progress) -> Iterator[_Response]:
            for reply in self._view.compute_replies(request["query"], uploads, progress):
                yield _Response(request["id"], reply, reply.is_complete)

        self._worker.submit_task(compute_responses)

    def _receive_search(self, attribute: str, old: str, new: str) -> None:
        self._search_text = new
        self._send_message(search=new, lists=self._view.search_items(new))

    def _bind_to_server(self, update: Callable[[Any], None]) -> Callable[[Any], None]:
        """Make `update` callable from any thread. Its changes reach the browser together, for one redraw."""

        def apply_update(value: Any) -> None:
            with pn.io.unlocked():
                update(value)

        def schedule_update(value: Any) -> None:
            self._document.add_next_tick_callback(partial(apply_update, value))

        return schedule_update

    def _show_reply(self, response: _Response) -> None:
        state, script, result, error = response.reply
        content: dict[str, Any] = {}
        if result is not None:
            self._data = result.data
            content = {name: getattr(result, name) for name in ("headline", "notes", "findings", "tables")}
            content |= {"captions": self._view.draw_plots(result.plot_data), "code": str(script)}
            content |= {"facts": list(script.facts), "lists": self._view.search_items(self._search_text)}
        self._send_message(
            id=response.request_id,
            isComplete=response.is_complete,
            status="",
            error=error,
            description=state.description,
            warnings=list(state.warnings),
            hidden=sorted(state.hidden),
            options=state.options,
            missingFiles=state.missing_files,
            **content,
        )

    def _show_progress(self, fraction_done: float | None) -> None:
        first_use = "Starting. On first use doxa compiles its engine, which can take a minute."
        self._send_message(status="Working" if _WARMED_UP.is_set() else first_use, progress=fraction_done)

    def _show_failure(self, text: str) -> None:
        self._send_message(id=self._request_id, isComplete=True, status="", error=Message(text))

    def _send_message(self, **changes: Any) -> None:
        self._message |= changes
        self._channels["reply"].text = json.dumps(self._message)
