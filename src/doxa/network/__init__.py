"""Signed networks: build, generate, read and describe them."""

from doxa.network.core import Network, as_network
from doxa.network.null_models import draw_null_model
from doxa.network.opening import open_network
from doxa.network.positions import compute_positions
from doxa.network.read import read_network
from doxa.network.snapshots import Snapshots, read_snapshots
from doxa.network.summary import describe, format_network

__all__ = [
    "Network",
    "Snapshots",
    "as_network",
    "compute_positions",
    "describe",
    "draw_null_model",
    "format_network",
    "open_network",
    "read_network",
    "read_snapshots",
]
