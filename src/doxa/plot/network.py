"""Drawings of a network."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D

from doxa.core.errors import InputError
from doxa.core.validation import require_choice
from doxa.media.parameters import network_of, require_complete_result
from doxa.network import Network, as_network, compute_positions
from doxa.plot.media import select_replica
from doxa.plot.style import BLACK, BLUE, COLOUR_MAP, GREY, PALETTE, VERMILION, escape_label, prepare_axes

_MAX_AGENTS, _MAX_LABELLED_AGENTS = 200_000, 35
_MAX_EDGES, _MAX_DASHED_EDGES = 20_000, 300
_MAX_TOTAL_LENGTH = 1000  # of the drawn edges, in widths of the drawing; more would be a solid area
_MAX_DETECTION_EDGES = 100_000  # networkx takes about ten seconds for these
_GROUP_COLOURS = [colour for colour in PALETTE if colour not in (VERMILION, GREY)]
_OTHER_COLOUR = "#BBBBBB"
_LEGEND_ABOVE: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.2}


def network_communities(
    network: Any, colour_by: Any = None, *, layout: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw a network with allies together and opponents apart.

    Parameters
    ----------
    network : Network, graph, matrix or pandas.DataFrame
        It may have up to 200,000 agents. Of many edges, an even sample is drawn.
    colour_by : str, mapping or array_like, optional
        An attribute's name, or a value for each agent. By default, the Louvain communities of the allies, if
        there are at most 100,000 ally edges.
    layout, ax
        As for `network_beliefs`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    network = as_network(network)
    xy, ax = resolve_layout(network, layout), prepare_axes(ax)
    if isinstance(colour_by, str):
        values = network.attributes[require_choice("attribute", colour_by, network.attributes.columns)]
    elif colour_by is None:
        values = _detect_communities(network)
    elif (values := network.per_agent(colour_by, "colour_by")).ndim == 1:
        values = pd.Series(values, name=getattr(colour_by, "name", None))
    else:
        raise InputError("colour_by needs one value for each agent.")
    handles, size = draw_structure(ax, network, xy), get_marker_size(len(network))
    style: dict[str, Any] = {"edgecolors": "white", "linewidths": 0.5 * (size > 12), "zorder": 3}
    if values.dtype.kind == "f" and values.nunique() > 2:
        nodes = ax.scatter(xy[:, 0], xy[:, 1], size, values, cmap=COLOUR_MAP, plotnonfinite=True, **style)
        nodes.set_cmap(nodes.get_cmap().with_extremes(bad=_OTHER_COLOUR))
        draw_colour_bar(ax, nodes, escape_label(values.name or ""))
    else:
        counts = values.value_counts().head(len(_GROUP_COLOURS))
        codes, colours = counts.index.get_indexer(values), [*_GROUP_COLOURS[: len(counts)], _OTHER_COLOUR]
        ax.scatter(
            xy[:, 0], xy[:, 1], size, to_rgba_array(colours if len(counts) else [BLUE])[codes], **style
        )
        entries = {
            f"{escape_label(name)[:24]} ({count:,})": colour
            for (name, count), colour in zip(counts.items(), colours, strict=False)
        }
        if len(counts) and codes.min() < 0:
            entries[f"Others ({np.sum(codes < 0):,})"] = _OTHER_COLOUR
        handles += [
            Line2D([], [], marker="o", ls="", color=colour, label=text) for text, colour in entries.items()
        ]
    ax.legend(handles=handles, ncols=3, frameon=False, fontsize="small", **_LEGEND_ABOVE)
    ax.set_aspect("equal", "datalim")
    return ax


def network_beliefs(
    run: xr.Dataset, *, replica: int | None = None, layout: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the network, with each agent coloured by its final mean belief.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `doxa.simulate` with all its agents, of which there may be up to 200,000.
    replica : int, optional
        The replica to draw. By default, the first.
    layout : mapping or array_like, optional
        The position (x, y) of each agent, by label or in label order. By default, those of
        `doxa.network.compute_positions`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    require_complete_result(run)
    network = network_of(run, replica=replica)
    run, xy, ax = select_replica(run, replica, "belief"), resolve_layout(network, layout), prepare_axes(ax)
    handles, belief = draw_structure(ax, network, xy), run["mean_belief"].values
    scale = build_colour_scale(np.append(belief, run.get("true_bias", [])))
    nodes, _ = draw_opinions(ax, xy, belief, run["partisan"].values, scale, handles)
    draw_colour_bar(ax, nodes, "Mean belief about the bias at the end")
    return ax


def resolve_layout(network: Network, layout: Any) -> np.ndarray:
    """Return the user's `layout` as an (agent, 2) array, or else compute one."""
    if len(network) > _MAX_AGENTS:
        raise InputError(
            f"A drawing can have {_MAX_AGENTS:,} agents, not {len(network):,}. Use belief_paths."
        )
    xy = compute_positions(network) if layout is None else network.per_agent(layout, "layout")
    if xy.shape[1:] != (2,) or xy.dtype.kind not in "iuf":
        raise InputError("layout must give two numbers, (x, y), for each agent.")
    return xy


def get_marker_size(agent_count: int) -> float:
    """Return the area of an agent's marker, in square points."""
    return min(max(9000 / agent_count, 300 / agent_count**0.5), 240)


def build_colour_scale(values: np.ndarray) -> Normalize:
    """Return a scale that covers `values`, and is too wide to show negligible differences."""
    low, high = np.nanmin(values), np.nanmax(values)
    return Normalize(min(low, high - 0.1), max(high, low + 0.1))


def draw_structure(ax: Axes, network: Network, xy: np.ndarray) -> list[Line2D]:
    """Draw the edges and any labels, and return a legend handle for each sign."""
    ax.set_axis_off()
    if len(network) <= _MAX_LABELLED_AGENTS:
        offset = (0, get_marker_size(len(network)) ** 0.5 / 2 + 2)
        for label, point in zip(network.labels, xy, strict=True):
            ax.annotate(
                escape_label(str(label)[:24]), point, offset, textcoords="offset points", ha="center", size=8
            )
    if network.complete_sign and len(network) ** 2 > _MAX_EDGES:
        return []
    edges, handles = network.adjacency.tocoo(), []
    indices = np.flatnonzero(network.directed | (edges.row < edges.col))
    segments, signs = np.stack([xy[edges.row[indices]], xy[edges.col[indices]]], axis=1), edges.data[indices]
    length = np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1).sum() / (np.ptp(xy) or 1)
    stride = 1 + int(max(len(signs) / _MAX_EDGES, length / _MAX_TOTAL_LENGTH))
    alpha = float(np.clip(4 / (1 + length / stride) ** 0.5, 0.1, 0.6))
    style: dict[str, Any] = {"alpha": alpha, "linewidths": 0.35 + alpha / 2, "rasterized": len(signs) > 2000}
    for label, sign, colour in ("Allies", 1, GREY), ("Opponents", -1, VERMILION):
        if len(selected := segments[sign * signs > 0][::stride]):
            dashes: Any = "--" if sign < 0 and len(signs) <= _MAX_DASHED_EDGES else "-"
            ax.add_collection(LineCollection(list(selected), colors=colour, linestyles=dashes, **style))
            label += f" (1 in {stride:,})" * (stride > 1)
            handles.append(Line2D([], [], color=colour, linestyle=dashes, label=label))
    return handles


def draw_opinions(
    ax: Axes,
    xy: np.ndarray,
    opinions: np.ndarray,
    is_fixed: np.ndarray,
    scale: Normalize,
    handles: list[Line2D],
) -> tuple[PathCollection, PathCollection]:
    """Draw the legend and the agents. Return the markers of those who can change, and of the others."""
    size, style = get_marker_size(len(xy)), dict[str, Any](cmap=COLOUR_MAP, norm=scale, zorder=3)
    x, y = xy.T
    free = ax.scatter(
        x[~is_fixed],
        y[~is_fixed],
        size,
        opinions[~is_fixed],
        edgecolors="white",
        linewidths=0.5 * (size > 12),
        **style,
    )
    fixed = ax.scatter(
        x[is_fixed],
        y[is_fixed],
        max(size * 1.2, 12),
        opinions[is_fixed],
        marker="s",
        edgecolors=BLACK,
        **style,
    )
    if is_fixed.any():
        handles = [
            *handles,
            Line2D([], [], marker="s", ls="", color=BLACK, fillstyle="none", label="Partisan"),
        ]
    ax.legend(handles=handles, ncols=3, frameon=False, **_LEGEND_ABOVE)
    return free, fixed


def draw_colour_bar(ax: Axes, nodes: PathCollection, label: str) -> None:
    ax.figure.colorbar(
        nodes, cax=ax.inset_axes((0.15, -0.03, 0.7, 0.025)), label=label, orientation="horizontal"
    )


def _detect_communities(network: Network) -> pd.Series:
    """Return each agent's community, numbered by size, or None if it has none."""
    import networkx as nx

    names = np.full(len(network), None)
    if 0 < network.count_ties()[0] <= _MAX_DETECTION_EDGES:
        graph = nx.from_scipy_sparse_array(network.signs().undirected().allies().adjacency)
        communities = sorted(
            nx.community.louvain_communities(graph, threshold=1e-3, seed=0), key=len, reverse=True
        )
        for number, members in enumerate(communities, 1):
            names[list(members)] = f"Community {number}" if len(members) > 1 else None
    return pd.Series(names)
