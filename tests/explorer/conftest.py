import contextlib
import io
import os
from pathlib import Path

import pytest

from .driver import LAPTOP, Tab, find_browser, start_browser, start_explorer


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    pytest.importorskip("panel", reason="the explorer needs the explore extra")
    log = tmp_path_factory.mktemp("explorer") / "log.txt"
    with log.open("w") as stream, start_explorer(stream) as server_url:
        yield server_url
    assert str(Path("doxa", "explorer")) not in log.read_text(), "the server logged a traceback"


@pytest.fixture(scope="session")
def require_browser():
    """Return a function that skips a test without its browser, or fails it if DOXA_REQUIRE_BROWSER is 1."""

    def require_path(path, name):
        if not path:
            is_required = os.environ.get("DOXA_REQUIRE_BROWSER") == "1"
            (pytest.fail if is_required else pytest.skip)(f"no browser: put {name} on PATH")
        return path

    return require_path


@pytest.fixture(scope="module")
def browser(require_browser):
    require_browser(find_browser(), "Chromium")
    with start_browser() as chromium:
        yield chromium


@pytest.fixture(scope="module")
def context(browser):
    """One profile for all tests, so that scripts are cached. Each tab has its own session storage."""
    return browser.new_context(permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def open_tab(context, url):
    """Open tabs, and check afterwards that none logged an error or requested an outside URL."""
    tabs = []

    def open_path(path="", viewport=LAPTOP):
        tabs.append(Tab(context, None if path is None else url + path, viewport))
        return tabs[-1]

    yield open_path
    errors = [error for tab in tabs for error in tab.errors]
    for tab in tabs:
        tab.page.close()
    own_prefixes = (url, url.replace("http", "ws"), "data:", "blob:")
    assert [request for tab in tabs for request in tab.requests if not request.startswith(own_prefixes)] == []
    assert errors == []


@pytest.fixture
def run_script():
    """Run the Python that a view shows, and return its variables and the lines that it prints."""

    def run_code(code):
        variables = {}
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(code, variables)
        return variables, output.getvalue().splitlines()

    return run_code
