"""The figure layouts that the papers share."""

from collections.abc import Sequence
from string import ascii_lowercase

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from doxa.plot.style import create_figure, prepare_axes


def create_panel() -> tuple[Figure, Axes]:
    """Create a figure with one untitled panel."""
    figure = create_figure()
    return figure, prepare_axes(figure.subplots())


def create_panels(*titles: str) -> tuple[Figure, list[Axes]]:
    """Create a figure with a lettered panel for each title: up to three in a row, or four in a square."""
    row_count = 2 if len(titles) == 4 else 1
    figure = create_figure(11, 3.5 * row_count + 0.2)
    panels = list(map(prepare_axes, figure.subplots(row_count, len(titles) // row_count, squeeze=False).flat))
    for letter, title, ax in zip(ascii_lowercase, titles, panels, strict=False):
        ax.set_title(f"({letter}) {title}", loc="left", fontsize=11)
    return figure, panels


def draw_table(headings: Sequence[str], rows: Sequence[Sequence[str]], width: float = 8) -> Figure:
    """Draw a table of strings as a figure of `width` inches."""
    figure = create_figure(width, 0.32 * (len(rows) + 1) + 0.1)
    ax = figure.subplots()
    ax.set_axis_off()
    table = ax.table(rows, colLabels=headings, cellLoc="center", edges="B", bbox=Bbox.unit())
    table.auto_set_font_size(False)
    for column in range(len(headings)):
        table[0, column].set_text_props(weight="bold")
    return figure
