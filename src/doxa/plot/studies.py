"""Plots of a study's results."""

import json
import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from doxa.core.errors import InputError
from doxa.core.validation import require_choice
from doxa.plot.style import BLUE, COLOUR_MAP, PALETTE, create_figure, escape_label, prepare_axes

_MAX_PANELS, _MAX_LINES = 6, 8
_MAX_POINTS, _MAX_MARKERS = 5000, 40  # for one line or scatter plot
_MIN_LOG_RATIO = 30


def study_overview(results: xr.Dataset, *, heat_map: Sequence[str] | None = None) -> Figure:
    """Draw `study_measure` for up to six measures, preferring those that vary across the study.

    Parameters
    ----------
    results : xarray.Dataset
        A result of `doxa.sweep`.
    heat_map : sequence of str, optional
        Draw `study_heat_map` over these two keys instead.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that a study saves as results.png.
    """
    measures = _list_measures(results)
    measures = ([name for name in measures if _is_varying(results[name].values)] or measures)[:_MAX_PANELS]
    column_count = 2 if len(measures) == 4 else min(max(len(measures), 1), 3)
    row_count = max(math.ceil(len(measures) / column_count), 1)
    figure = create_figure(4 * column_count + 1.5 * (column_count == 1), 3 * row_count + 0.8)
    for index, name in enumerate(measures, 1):
        draw = partial(study_heat_map, x=heat_map[0], y=heat_map[1]) if heat_map else study_measure
        ax = draw(results, name, ax=figure.add_subplot(row_count, column_count, index))
        if legend := ax.get_legend():
            if not figure.legends:  # all panels have the same entries
                figure.legend(
                    *ax.get_legend_handles_labels(), title=legend.get_title().get_text(),
                    loc="outside lower center", ncols=2 * column_count, frameon=False,
                )  # fmt: skip
            legend.remove()
    runs = results.attrs["replicas"] * results.attrs["repeats"]
    suffix = f", {runs:,} runs a point" * (runs > 1) if measures else ": no point gave a measure"
    figure.suptitle(f"A study of {results.attrs['model']}{suffix}")
    return figure


def study_measure(results: xr.Dataset, measure: str, *, x: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw one measure of a study against one of its keys.

    Up to eight combinations of the other keys give a line each, with its 95% interval. More give a heat map,
    averaged over any further keys. A random sample gives a scatter plot.

    Parameters
    ----------
    results : xarray.Dataset
        A result of `doxa.sweep`, or a slice of one from ``results.sel``.
    measure : str
        The name of the measure.
    x : str, optional
        The key on the horizontal axis. By default, the numeric key with most values.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    require_choice("measure", measure, _list_measures(results))
    data = results[[measure, f"{measure}_low", f"{measure}_high"]]
    data = data.where(np.isfinite(data))
    keys = [str(name) for name, values in data.coords.items() if values.ndim and name != "sample"]
    if x is not None:
        require_choice("key", x, keys)
    keys.sort(key=lambda name: (name != x, not _is_numeric(data[name]), -data[name].size))
    ax = prepare_axes(ax)
    ax.set_ylabel(_format_name(measure))
    if not keys:
        _draw_lines(ax, data.expand_dims(point=[""]), measure, "point")
    elif "sample" in data.dims:
        _draw_scatter(ax, data.isel(sample=slice(_MAX_POINTS)), measure, keys)
    elif data[measure].size <= _MAX_LINES * data.sizes[keys[0]]:
        _draw_lines(ax, data, measure, keys[0])
    else:
        study_heat_map(results, measure, keys[0], keys[1], ax=ax)
    return ax


def study_heat_map(results: xr.Dataset, measure: str, x: str, y: str, *, ax: Axes | None = None) -> Axes:
    """Draw the mean of one measure of a study over two of its keys.

    The numbers of a sample or a table of points are binned if they are many, and an empty cell is left blank.

    Parameters
    ----------
    results, measure, ax
        As for `study_measure`.
    x, y : str
        The keys on the horizontal and the vertical axis.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    values = results[require_choice("measure", measure, _list_measures(results))]
    keys = [str(name) for name, coordinate in values.coords.items() if coordinate.ndim and name != "sample"]
    if require_choice("key", x, keys) == require_choice("key", y, keys):
        raise InputError(f"x and y must be different keys, not both {x}.")
    columns = {key: _bin_samples(values[key]).broadcast_like(values).values.ravel() for key in (x, y)}
    finite = pd.Series(values.where(np.isfinite(values)).values.ravel())
    means = finite.groupby([columns[x], columns[y]]).mean().unstack()  # sort=False mixes cells in pandas 2.2
    means = means.reindex(index=pd.unique(columns[x]), columns=pd.unique(columns[y]))
    cells = xr.DataArray(
        means.to_numpy(), [(x, means.index.to_numpy()), (y, means.columns.to_numpy())], name=measure
    )
    _draw_heat_map(ax := prepare_axes(ax), cells, [x, y], [key for key in keys if key not in (x, y)])
    return ax


def _bin_samples(coordinate: xr.DataArray) -> xr.DataArray:
    """Replace sampled numbers by the centres of bins, so that a cell of two such keys holds about four."""
    values, bin_count = coordinate.values, max(round(coordinate.size**0.5 / 2), 2)
    if (
        coordinate.dims != ("sample",)
        or not _is_numeric(coordinate)
        or len(np.unique(values)) <= 4 * bin_count
    ):
        return coordinate
    edges = (np.geomspace if _needs_log_scale(values) else np.linspace)(
        values.min(), values.max(), 2 * bin_count + 1
    )
    return coordinate.copy(data=edges[1::2][edges[2:-1:2].searchsorted(values)])


def _list_measures(results: xr.Dataset) -> list[str]:
    if not isinstance(results, xr.Dataset) or "measures" not in results.attrs:
        raise InputError("results must come from doxa.sweep, or from doxa.load on a study's results.nc.")
    return [name for name in json.loads(results.attrs["measures"]) if f"{name}_low" in results]


def _draw_lines(ax: Axes, data: xr.Dataset, measure: str, x: str) -> None:
    """Draw a series against `x` for each combination of the other keys."""
    is_ordered, stride = _is_numeric(data[x]), math.ceil(data.sizes[x] / _MAX_POINTS)
    data = (data.sortby(x) if is_ordered else data).isel({x: slice(None, None, stride)})
    positions, other_keys = _configure_axis(ax, "x", data[x]), [key for key in data[measure].dims if key != x]
    shape = [data.sizes[key] for key in other_keys]
    use_gradient = len(other_keys) == 1 and _is_numeric(data[other_keys[0]]) and shape[0] > 3
    for index, indices in enumerate(np.ndindex(*shape)):
        series = data.isel(dict(zip(other_keys, indices, strict=True)))
        value, low, high = (series[measure + suffix].values for suffix in ("", "_low", "_high"))
        colour = colormaps[COLOUR_MAP](0.85 * index / (shape[0] - 1)) if use_gradient else PALETTE[index]
        label = escape_label(", ".join(_abbreviate_value(series[key].item()) for key in other_keys))
        if is_ordered and len(positions) > 1:
            marker = "o" * (len(positions) <= _MAX_MARKERS)
            ax.plot(positions, value, color=colour, label=label, marker=marker, markersize=3)
            ax.fill_between(positions, low, high, color=colour, alpha=0.2, linewidth=0)
        else:
            shifted = positions + (0 if is_ordered else 0.08 * (index - (np.prod(shape) - 1) / 2))
            ax.plot(shifted, value, "o", color=colour, label=label)
            ax.vlines(shifted, low, high, color=colour)
    if _needs_log_scale(data[measure].values) and not (data[f"{measure}_low"] <= 0).any():
        ax.set_yscale("log")
    if other_keys:
        ax.legend(title=", ".join(map(_format_name, other_keys)), frameon=False)


def _draw_heat_map(ax: Axes, values: xr.DataArray, keys: list[str], averaged_keys: list[str]) -> None:
    """Draw `values` over its two `keys`."""
    (x, y), title = keys, _format_name(values.name)
    if averaged_keys:
        title += f"\nmean over {', '.join(map(_format_name, averaged_keys))}"
    values = values.transpose(y, x).sortby([key for key in (x, y) if _is_numeric(values[key])])
    positions = _configure_axis(ax, "x", values[x]), _configure_axis(ax, "y", values[y])
    mesh = ax.pcolormesh(*positions, values, cmap=COLOUR_MAP, rasterized=True)
    ax.set_title(title, fontsize="medium", loc="left")
    ax.figure.colorbar(mesh, ax=ax)


def _draw_scatter(ax: Axes, data: xr.Dataset, measure: str, keys: list[str]) -> None:
    """Draw `measure` against the first of `keys`, coloured by the next numeric one."""

    def flatten_variable(name: str) -> xr.DataArray:
        return xr.DataArray(data[name].broadcast_like(data[measure]).values.ravel(), name=name)

    colour_key = next((key for key in keys[1:] if _is_numeric(data[key])), None)
    style = {"color": BLUE} if colour_key is None else {"c": flatten_variable(colour_key), "cmap": COLOUR_MAP}
    positions = _configure_axis(ax, "x", flatten_variable(keys[0]))
    points = ax.scatter(positions, flatten_variable(measure), s=10, linewidths=0, rasterized=True, **style)
    if colour_key is not None:
        ax.figure.colorbar(points, ax=ax, label=_format_name(colour_key))


def _configure_axis(ax: Axes, axis_name: str, coordinate: xr.DataArray) -> np.ndarray:
    """Set the label, scale and ticks of the axis "x" or "y", and return the positions of `coordinate`."""
    values, axis = coordinate.values, ax.xaxis if axis_name == "x" else ax.yaxis
    axis.set_label_text(_format_name(coordinate.name))
    if _is_numeric(coordinate):
        if _needs_log_scale(values):
            ax.set(**{f"{axis_name}scale": "log"})
        elif values.dtype.kind in "iu":
            axis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        return values
    positions = {category: index for index, category in enumerate(dict.fromkeys(values.tolist()))}
    stride = math.ceil(len(positions) / 10)
    labels = [escape_label(_abbreviate_value(category)) for category in list(positions)[::stride]]
    axis.set_major_locator(ticker.FixedLocator(range(0, len(positions), stride)))
    axis.set_major_formatter(ticker.FixedFormatter(labels))
    if axis_name == "x" and sum(map(len, labels)) > 35:
        for label in axis.get_ticklabels():
            label.set(rotation=30, horizontalalignment="right")
    return np.array([positions[category] for category in values.tolist()])


def _needs_log_scale(values: np.ndarray) -> bool:
    """Return whether `values` are positive, and a linear scale would compress most of them near zero."""
    finite = values[np.isfinite(values)]
    if not finite.size or finite.min() <= 0:
        return False
    return bool(_MIN_LOG_RATIO < finite.max() / finite.min() < 1e9 and np.median(finite) < finite.max() / 5)


def _is_varying(values: np.ndarray) -> bool:
    finite = values[np.isfinite(values)]
    return finite.size > 1 and np.ptp(finite) > 1e-12 * abs(finite).max()


def _is_numeric(coordinate: xr.DataArray) -> bool:
    return coordinate.dtype.kind in "iuf"


def _format_name(name: object) -> str:
    return escape_label(str(name).replace("_", " "))


def _abbreviate_value(value: object) -> str:
    text = f"{value:g}" if isinstance(value, float) else str(value)
    return text if len(text) <= 32 else f"{text[:15]}…{text[-16:]}"
