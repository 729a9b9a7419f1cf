"""The browser explorer. It builds models through the schemas of `doxa.config`, and holds none of its own."""

from importlib.util import find_spec

from doxa.core.errors import InputError

__all__ = ["explore"]


def explore(port: int | None = None, *, browser: bool = True) -> None:
    """Serve the explorer on the loopback interface, until interrupted.

    Parameters
    ----------
    port : int, optional
        By default 5006, or a free port if that is in use. 0 selects any free port.
    browser : bool
        Whether to open the page in the default browser.
    """
    if not (find_spec("panel") and find_spec("bokeh")):
        raise InputError(
            'The explorer needs the explore extra. In doxa\'s source directory, run: pip install ".[explore]"'
        )
    from doxa.explorer.server import run_server

    run_server(port, browser)
