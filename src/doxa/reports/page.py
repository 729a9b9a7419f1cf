"""Render the Jinja templates in `templates/`, each of which extends `base.html`."""

import base64
import io
from typing import TYPE_CHECKING

import jinja2

from doxa import __version__
from doxa.io.files import PathLike, require_format, write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("doxa.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def encode_png(content: bytes) -> str:
    """Encode a PNG image as a data URL.

    Parameters
    ----------
    content : bytes
        The content of a PNG file.

    Returns
    -------
    str
        A value for the ``src`` of an ``<img>`` element.
    """
    return "data:image/png;base64," + base64.b64encode(content).decode()


def encode_figure(figure: "Figure", dpi: int = 150) -> str:
    """Render a figure as an SVG image in a data URL.

    The browser draws the text, so names appear in scripts that matplotlib's fonts lack.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        The figure.
    dpi : int
        The resolution of rasterized parts, in dots per inch.

    Returns
    -------
    str
        A value for the ``src`` of an ``<img>`` element.
    """
    from matplotlib import rc_context

    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "doxa"}):
        figure.savefig(buffer := io.BytesIO(), format="svg", dpi=dpi, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def render_page(template: str, *, title: str, **values: object) -> str:
    """Render a template, escaping every value.

    Parameters
    ----------
    template : str
        The name of a file in ``doxa/reports/templates``.
    title : str
        The title and main heading of the page.
    **values
        The template's variables.

    Returns
    -------
    str
        The HTML document.
    """
    return _ENVIRONMENT.get_template(template).render(title=title, version=__version__, **values)


def write_page(page: str, path: PathLike) -> None:
    """Write an HTML document atomically, in UTF-8.

    Parameters
    ----------
    page : str
        The document.
    path : str or os.PathLike
        The file to write. An extension must be .html or .htm.
    """
    with write_atomically(require_format(path, "HTML")) as temporary_path:
        temporary_path.write_text(page, encoding="utf-8")
