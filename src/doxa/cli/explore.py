"""`doxa explore`: the models in a browser."""

from typing import Annotated

import typer


def command(
    port: Annotated[
        int | None, typer.Option(help="The port. By default 5006, or a free one if that is taken.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Explore the models in a browser, with sliders. Only this computer can reach the page."""
    from doxa.explorer import explore

    explore(port, browser=browser)
