"""The style that all figures share, and helpers to create and save them."""

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from doxa.core.errors import InputError
from doxa.core.formatting import escape_control_characters
from doxa.io.files import PathLike, require_format, write_atomically

# Okabe and Ito's palette, which is distinguishable under every common colour vision deficiency.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
GREY, BLACK = "#8C8C8C", "#222222"
PALETTE = [BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK, GREY]
COLOUR_MAP = "viridis"


def prepare_axes(ax: Axes | None) -> Axes:
    """Apply the shared style to `ax`, or to the axes of a new pyplot figure if it is None."""
    if ax is None:
        import matplotlib.pyplot as plt  # selects a backend, which commands and servers never need

        _, ax = plt.subplots(figsize=(7, 4.2), layout="constrained")
    if not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def format_percent_ticks(axis: Axis) -> None:
    """Label the fractions on `axis` as percentages, with no more decimals than each needs."""
    axis.set_major_formatter(lambda value, _: f"{100 * value:.4g}%")


def create_figure(width: float = 7, height: float = 4.2) -> Figure:
    """Create a figure, sized in inches, that pyplot does not track."""
    return Figure(figsize=(width, height), layout="constrained")


def escape_label(label: object) -> str:
    """Escape mathtext, control characters, and a leading underscore, which would hide a legend entry."""
    text = escape_control_characters(str(label)).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write `figure` atomically, in the format that the extension of `path` names."""
    with write_atomically(require_format(path, "a figure")) as temporary_path:
        figure.savefig(temporary_path, dpi=150)
