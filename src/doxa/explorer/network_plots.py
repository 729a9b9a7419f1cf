"""The network view's plots. `assets/network.js` fills in whatever changes during playback."""

from typing import Any

import numpy as np
from bokeh import models

from doxa.explorer import charts
from doxa.explorer.network_compute import AnimationData
from doxa.explorer.results import Caption
from doxa.media.stability import critical_pull
from doxa.network import Network
from doxa.plot.style import BLACK, BLUE, GREY, ORANGE, PURPLE, VERMILION

REMOVED_COLOUR = "#DADDE3"
_BAR_WIDTH = 0.042
_ALLY_COLOUR, _HIGHLIGHT_ALLY_COLOUR = "#A9AFB8", "#4A5260"
_MAX_ARROWS = 3000
_SEGMENT_COLUMNS = ("x0", "y0", "x1", "y1")
# This level has a canvas of its own, so playback redraws no edges, paths or axes.
_ANIMATED: dict[str, Any] = {"level": "overlay"}


class NetworkPlot:
    """The agents, coloured by belief, and their edges."""

    def __init__(self, colours: Any) -> None:
        self.plot = plot = charts.create_plot(name="picture")
        plot.axis.visible = plot.grid.visible = False
        self._edges, self._highlights = (
            [
                plot.segment(source=charts.create_source(*_SEGMENT_COLUMNS, name=prefix + name), color=colour)
                for name, colour in [("allies", ally_colour), ("opponents", VERMILION)]
            ]
            for prefix, ally_colour in [("", _ALLY_COLOUR), ("highlighted_", _HIGHLIGHT_ALLY_COLOUR)]
        )
        self._ends = charts.create_source("listener", "speaker", name="ends")
        plot.scatter(source=self._ends, x=0, y=0, visible=False)  # only a source in use reaches the browser
        columns = ("x", "y", "label", "details", "role", "marker", "size", "belief", "is_in_camp")
        self._agents = charts.create_source(*columns, name="agents")
        fill = {"field": "belief", "transform": colours}
        self._markers = plot.scatter(
            source=self._agents, marker="marker", size="size", fill_color=fill, **_ANIMATED
        )
        self._rings = plot.scatter(
            source=charts.create_source("x", "y", "colour", name="rings"),
            **{"fill_color": None, "line_color": "colour", "line_width": 2.5, **_ANIMATED},
        )
        tooltips = [("Agent", "@label"), ("Role", "@role @details"), ("Mean belief", "@belief{0.000}")]
        plot.add_tools(models.HoverTool(renderers=[self._markers], tooltips=tooltips, limit=3))
        charts.handle_clicks(plot, "clickNetwork")
        self._network: Network | None = None
        self._agents_key: Any = None
        self._highlights_key: Any = None

    def draw_data(self, data: AnimationData) -> Caption | None:
        index, network = data.selections.index, data.society.network
        if not index.is_drawn:
            return None
        positions, size = index.positions, float(np.clip(130 / np.sqrt(len(network)), 3, 24))
        # What has not changed is not sent again, which keeps sliders quick on a large network.
        if network is not self._network:
            self._network = network
            self._draw_edges(network, positions)
            for axis_range in self.plot.x_range, self.plot.y_range:
                axis_range.update(start=-(size + 6) / 350, end=1 + (size + 6) / 350)
        is_partisan = data.society.is_partisan
        if (key := (index, is_partisan.tobytes(), data.is_in_camp.tobytes())) != self._agents_key:
            self._agents_key = key
            self._agents.data = {
                "x": positions[:, 0].copy(),
                "y": positions[:, 1].copy(),
                "label": index.names.tolist(),
                "details": index.details.tolist(),
                "role": np.where(is_partisan, "partisan", "persuadable").tolist(),
                "marker": np.where(is_partisan, "square", "circle").tolist(),
                "size": np.where(is_partisan, max(1.1 * size, 7), size),
                "belief": data.paths.to_numpy()[-1].copy(),
                "is_in_camp": data.is_in_camp.astype(np.uint8),
            }
            self._markers.glyph.line_color = "white" if size > 8 else None
        highlights_key = network, index, data.followed, data.targets, list(data.selections.edges)
        if highlights_key != self._highlights_key:
            self._highlights_key = highlights_key
            self._draw_highlights(data, size)
        legend = [(charts.LINE, _ALLY_COLOUR, "Allies"), (charts.LINE, VERMILION, "Opponents")]
        legend.append((charts.SQUARE, GREY, "Partisan"))
        legend += [(charts.RING, BLACK, "Followed")] * (data.followed is not None)
        legend += [(charts.RING, PURPLE, "Found by the search")] * bool(data.targets)
        legend += [(charts.SQUARE, REMOVED_COLOUR, "Removed")] * bool(data.paths.iloc[-1].isna().any())
        explanation = "Flipped edges are bold. " * bool(data.selections.edges)
        explanation += "Edges to cut are bold. " * bool(data.targets and data.settings.defence == "cut")
        if network.directed:
            explanation += "An arrow points at the listener."
            if network.adjacency.nnz > _MAX_ARROWS:
                explanation += " Follow an agent to see its arrows."
        return Caption("The network, coloured by mean belief", legend, explanation)

    def _draw_edges(self, network: Network, positions: np.ndarray) -> None:
        listeners, speakers, weights = _list_edges(network)
        self._ends.data = {"listener": listeners.astype(np.int32), "speaker": speakers.astype(np.int32)}
        has_arrows = network.directed and len(weights) <= _MAX_ARROWS
        opacity = float(np.clip(min(12 / np.sqrt(len(weights) + 1), 800 / (len(weights) + 1)), 0.02, 4))
        for renderer, is_kept in zip(self._edges, (weights > 0, weights < 0), strict=True):
            starts, stops = positions[speakers[is_kept]], positions[listeners[is_kept]]
            renderer.data_source.data = _build_segments(starts, stops, has_arrows)
            renderer.glyph.update(line_width=max(opacity, 1), line_alpha=min(opacity * (1 + has_arrows), 1))

    def _draw_highlights(self, data: AnimationData, size: float) -> None:
        network, positions = data.society.network, data.selections.index.positions
        is_cut = [isinstance(target, tuple) and target not in network.labels for target in data.targets]
        cuts = [network.index_of(list(pair)) for pair, flag in zip(data.targets, is_cut, strict=True) if flag]
        found = network.index_of(
            [label for label, flag in zip(data.targets, is_cut, strict=True) if not flag]
        )
        found = np.union1d(found, [pair[0] for pair in cuts]).astype(int).tolist()
        followed = [] if data.followed is None else [data.followed]
        x, y = positions[found + followed].T.tolist()
        self._rings.data_source.data = {
            "x": x,
            "y": y,
            "colour": [PURPLE] * len(found) + [BLACK] * len(followed),
        }
        self._rings.glyph.size = max(1.3 * size, 7) + 8
        listeners, speakers, weights = _list_edges(network)
        pairs = np.sort(np.reshape([*data.selections.edges.values(), *cuts], (-1, 2)))
        codes = np.minimum(listeners, speakers) * len(network) + np.maximum(listeners, speakers)
        is_highlighted = np.isin(codes, pairs @ [len(network), 1])
        is_highlighted |= np.isin(listeners, followed) | np.isin(speakers, followed)
        for renderer, has_sign in zip(self._highlights, (weights > 0, weights < 0), strict=True):
            is_kept = is_highlighted & has_sign
            starts, stops = positions[speakers[is_kept]], positions[listeners[is_kept]]
            renderer.data_source.data = _build_segments(starts, stops, network.directed)
            renderer.glyph.line_width = float(np.clip(size / 4, 1, 3 if network.directed else 6))


def _list_edges(network: Network) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the listener's index, the speaker's index and the weight of each edge."""
    arcs = network.adjacency.tocoo()
    is_kept = slice(None) if network.directed else arcs.row < arcs.col
    return arcs.row[is_kept].astype(np.int64), arcs.col[is_kept].astype(np.int64), arcs.data[is_kept]


def _build_segments(starts: np.ndarray, stops: np.ndarray, has_arrows: bool) -> dict[str, np.ndarray]:
    """Return the columns of lines. An arrow keeps to its right, so that opposite arcs lie side by side."""
    start, stop = starts @ [1, 1j], stops @ [1, 1j]
    if has_arrows:
        direction = np.exp(1j * np.angle(stop - start))
        start, stop = start - 0.004j * direction, stop - 0.004j * direction
        tip = 0.3 * start + 0.7 * stop
        barbs = [tip - direction * (0.02 + side * 0.011j) for side in (1, -1)]
        start, stop = np.concatenate([start, *barbs]), np.concatenate([stop, tip, tip])
    columns = start.real, start.imag, stop.real, stop.imag
    return {name: values.astype(np.float32) for name, values in zip(_SEGMENT_COLUMNS, columns, strict=True)}


class BeliefBars:
    """A share for each possible bias."""

    def __init__(self, name: str, y_label: str) -> None:
        self.plot = plot = charts.create_plot("The outlet's bias", y_label, x_range=(-0.03, 1.03))
        charts.format_as_percent(plot.yaxis[0])
        shares, self._truths = charts.create_source("x", "top", name=name), charts.create_source("x")
        plot.vbar(source=shares, x="x", top="top", width=_BAR_WIDTH, color=BLUE, alpha=0.85, **_ANIMATED)
        plot.vspan(source=self._truths, x="x", line_color=BLACK, line_dash="dashed")

    def draw_data(self, data: AnimationData, title: str, explanation: str = "") -> Caption:
        if self._truths.data["x"] != data.truths:
            self._truths.data = {"x": data.truths}
        return Caption(title, [(charts.DASHES, BLACK, "Truth")], explanation)


class PathsPlot:
    """Mean beliefs through time."""

    def __init__(self, colours: Any) -> None:
        self.plot = plot = charts.create_plot("Stories seen (steps)", "Mean belief")
        paths = charts.create_source("xs", "ys", "last", name="paths")
        self._lines = plot.multi_line(source=paths, line_color={"field": "last", "transform": colours})
        plot.line(source=charts.create_source("x", "y", name="followed"), color=BLACK, line_width=2)
        self._truths, self._claims = charts.create_source("y"), charts.create_source("y")
        plot.hspan(source=self._truths, y="y", line_color=BLACK, line_dash="dashed", line_width=1.5)
        plot.hspan(source=self._claims, y="y", line_color=VERMILION)
        self._intervention = charts.add_span(
            plot, "height", line_color=PURPLE, line_dash="solid", line_width=2
        )
        charts.add_span(
            plot, "height", name="now", line_dash="solid", line_color=GREY, syncable=False, **_ANIMATED
        )
        self._colour_bar = charts.create_source("left", "bottom", "top")
        plot.quad(source=self._colour_bar, right=0, color={"field": "bottom", "transform": colours})
        self._colours = colours

    def draw_data(self, data: AnimationData) -> Caption:
        settings, claims = data.settings, np.unique(data.society.partisan_beliefs @ data.society.grid)
        self._truths.data, self._claims.data = {"y": data.truths}, {"y": claims}
        is_changed = bool(settings.intervention)
        self._intervention.update(
            visible=is_changed, location=settings.intervention_step if is_changed else 0
        )
        is_small = data.paths.shape[1] <= 10
        self._lines.glyph.update(line_width=2 if is_small else 1, line_alpha=1 if is_small else 0.7)
        # The priors are far more spread than any later beliefs, and would flatten them.
        later = data.paths.to_numpy()[len(data.paths) // 20 :]
        values = np.array([*data.truths, *claims, np.nanmin(later), np.nanmax(later)])
        low = max(np.floor(20 * values.min() - 0.2) / 20, 0)
        high = min(np.ceil(20 * values.max() + 0.2) / 20, 1)
        self._colours.update(low=low, high=high)
        self.plot.y_range.update(start=low - 0.005, end=high + 0.005)
        edges, left = np.linspace(low, high, 41), -settings.steps / 35
        self._colour_bar.data = {"left": np.full(40, left), "bottom": edges[:-1], "top": edges[1:]}
        self.plot.x_range.update(start=left, end=settings.steps)
        legend = [(charts.DASHES, BLACK, "Truth")]
        legend += [(charts.LINE, VERMILION, "What partisans claim")] * bool(len(claims))
        legend += [(charts.LINE, PURPLE, "Intervention")] * is_changed
        return Caption("What agents believe over time", legend)


class PhaseDiagram:
    """The society's position between turbulence and false consensus."""

    def __init__(self) -> None:
        self.plot = plot = charts.create_plot(
            "Peer pressure (learning rate)", "Partisans' grip, λp", x_range=(0, 0.5)
        )
        self._border, self._point = (
            charts.create_source("x", "y"),
            charts.create_source("x", "y", name="phase"),
        )
        plot.varea(source=self._border, y1=0, y2="y", color=BLUE, alpha=0.12)
        plot.varea(source=self._border, y1="y", y2=2, color=ORANGE, alpha=0.28)
        plot.scatter(source=self._point, size=13, color=BLACK, line_color="white", line_width=2)
        charts.add_label(plot, 0.008, 0.1, "Turbulent", text_color=BLUE, text_font_style="bold")
        self._label = charts.add_label(
            plot,
            0.492,
            0.9,
            "False consensus",
            text_color="#A34700",
            text_align="right",
            text_font_style="bold",
        )

    def draw_data(self, data: AnimationData) -> Caption | None:
        if data.threshold is None:
            return None
        rates, critical = np.linspace(1e-4, 0.5, 120), float(critical_pull(data.threshold.divergence))
        self._border.data = {"x": rates, "y": np.minimum(critical / rates, 2)}
        self._point.data = {"x": [data.settings.learning_rate], "y": [data.threshold.lambda_p]}
        self._label.visible = critical < 0.35
        explanation = (
            "Turbulent: beliefs swing without end. False consensus: all become sure of the partisans' claim."
        )
        return Caption("Phase diagram", [(charts.DOT, BLACK, "This society")], explanation)
