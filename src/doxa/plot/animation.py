"""An animation of the opinions on a network."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import Normalize
from PIL import Image
from scipy import sparse

from doxa.core.datasets import get_model
from doxa.core.errors import InputError
from doxa.core.progress import ProgressOption, accept_progress
from doxa.core.validation import validate_float, validate_int
from doxa.io.files import PathLike, require_format, write_atomically
from doxa.network import Network
from doxa.plot import network as drawing
from doxa.plot.style import create_figure
from doxa.postprocessing.opinions import Period, iterate_opinions, select_replica

_MAX_FRAMES = 1000


@accept_progress("Drawing frames")
def animate(
    run: xr.Dataset,
    path: PathLike,
    *,
    replica: int | None = None,
    frames: int = 100,
    frame_rate: float = 10,
    layout: Any = None,
    network: Any = None,
    progress: ProgressOption = None,
) -> None:
    """Save an animation of each agent's opinion on the network, with any changes of its agents and edges.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `simulate` with ``record="paths"``, or of a classic model with `every`.
    path : str or os.PathLike
        A ".gif" or ".webp" file.
    replica : int, optional
        By default the first.
    frames : int
        The most frames, up to 1,000. They are evenly spaced among the recorded times.
    frame_rate : float
        The frames per second.
    layout : mapping or array_like, optional
        The position (x, y) of each agent who ever takes part. By default, one is computed.
    network : Network, optional
        The network of a classic model, whose result does not hold the edges.
    progress : bool or callable, optional
        True shows a bar. A function is called with the completed fraction of the work.
    """
    path, run = require_format(path, "an animation"), select_replica(run, replica)
    frames, duration = (
        validate_int("frames", frames, 1, _MAX_FRAMES),
        1000 / validate_float("frame_rate", frame_rate, 0.1, 50),
    )
    if "path" in run.data_vars and "time" in run.dims:
        run = run.sortby("time")
        times = np.flatnonzero(
            run["path"]
            .notnull()
            .values.any(axis=tuple(k for k, name in enumerate(run["path"].dims) if name != "time"))
        )
        run = run.isel(time=times[np.unique(np.linspace(len(times) - 1, 0, frames).round().astype(int))])
    periods = list(iterate_opinions(run, network, over_time=True))
    if network is None and get_model(run) != "network":
        raise InputError("network is required for an animation: this model's result does not hold the edges.")
    union = (
        periods[0].network if len(periods) == 1 else _unite_networks([period.network for period in periods])
    )
    xy = drawing.resolve_layout(union, layout)
    # Random priors are far more spread than anything later, and would take up the whole colour scale.
    settled = run["path"].isel(time=slice(run.sizes["time"] // 20, None)).values
    scale, images = drawing.build_colour_scale(settled), list[Image.Image]()
    label = "Mean belief about the bias" if get_model(run) == "network" else "Opinion"
    for period in periods:
        positions = xy[union.labels.get_indexer(period.network.labels)]
        for image in _render_frames(period, run["time"].values[period.columns], positions, xy, scale, label):
            images.append(image)
            if progress:
                progress(0.9 * len(images) / run.sizes["time"])
    with write_atomically(path) as temporary_path:
        images[0].save(temporary_path, save_all=True, append_images=images[1:], duration=duration, loop=0)


def _unite_networks(networks: list[Network]) -> Network:
    """Return a network with all their agents, in which a pair has the sign that it most often has."""
    labels = pd.Index(networks[0].labels.append([network.labels for network in networks[1:]]).unique())
    total = sparse.csr_array((len(labels), len(labels)))
    for network in networks:
        edges, indices = network.adjacency.tocoo(), labels.get_indexer(network.labels)
        total += sparse.csr_array(
            (np.sign(edges.data), (indices[edges.row], indices[edges.col])), total.shape
        )
    return Network(total, labels=labels, direction="listens")


def _render_frames(
    period: Period, times: np.ndarray, xy: np.ndarray, all_xy: np.ndarray, scale: Normalize, label: str
) -> Iterator[Image.Image]:
    """Draw the edges once, and then only the agents and the step on top of them."""
    figure = create_figure(6.4, 6.4)
    figure.set_layout_engine("none")
    canvas, ax = FigureCanvasAgg(figure), figure.add_axes((0.03, 0.12, 0.94, 0.81))
    handles = drawing.draw_structure(ax, period.network, xy)
    free, fixed = drawing.draw_opinions(ax, xy, period.opinions[0, 0], period.is_fixed, scale, handles)
    drawing.draw_colour_bar(ax, free, label)
    ax.update_datalim(all_xy)
    ax.autoscale_view()
    caption = ax.text(1, 1.02, "", transform=ax.transAxes, ha="right")
    for artist in free, fixed, caption:
        artist.set_animated(True)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    for time, opinions in zip(times, period.opinions[0], strict=True):
        canvas.restore_region(background)
        free.set_array(opinions[~period.is_fixed])
        caption.set_text(f"Step {time:,}")
        for artist in free, fixed, caption:
            ax.draw_artist(artist)
        yield (
            Image.fromarray(np.asarray(canvas.buffer_rgba()))
            .convert("RGB")
            .quantize(method=Image.Quantize.FASTOCTREE)
        )
