"""Lay out a signed network in the plane, so that its communities are visible.

The energy is of the family that Noack (2009) relates to modularity. An ally edge attracts by the square root
of its length, each pair repels by the product of its degrees over its distance, and an opponent edge repels
too. Points are complex numbers, and one iteration takes time linear in the agents and edges.
"""

import warnings
from functools import cache
from typing import Any

import numpy as np
from scipy import fft, sparse

from doxa.network.core import as_network

_FORCE_ITERATIONS, _SEPARATION_ITERATIONS = 100, 12
_MAX_PAIRWISE_AGENTS = 250  # above this, the mesh is faster
_MESH_SIZE = 64
_MIN_FORCE_AGENTS = 4


def compute_positions(network: Any) -> np.ndarray:
    """Compute deterministic coordinates in which allies lie together and opponents apart.

    Only the signs of the edges count. Agents are kept from covering each other, and those without
    edges form a circle around the rest.

    Parameters
    ----------
    network : Network, graph, matrix or pandas.DataFrame
        The network to lay out.

    Returns
    -------
    numpy.ndarray
        Coordinates from -1 to 1, of shape (agent, 2), in the order of the network's labels.

    Examples
    --------
    >>> x, y = doxa.network.compute_positions(doxa.Network.two_camps(60, 0.2, seed=1)).T
    >>> bool(x[:30].max() < x[30:].min() or x[30:].max() < x[:30].min())
    True
    """
    network = as_network(network)
    points = _arrange_on_circle(len(network))
    if not network.complete_sign:
        signs = network.signs().undirected().adjacency.astype(np.float32)
        is_connected = np.diff(signs.indptr) > 0
        if is_connected.sum() >= _MIN_FORCE_AGENTS:
            signs, rng = signs[is_connected][:, is_connected], np.random.default_rng(0)
            core = _minimize_energy(signs, _compute_spectral_start(signs, rng))
            points[is_connected] = core = _separate_points(_normalize_points(core), rng)
            # Left to the forces, agents without edges would gather like a community.
            points[~is_connected] = 1.08 * abs(core).max() * _arrange_on_circle(len(points) - len(core))
    xy = np.column_stack([points.real, points.imag])
    xy -= (xy.min(axis=0) + xy.max(axis=0)) / 2
    return xy / (abs(xy).max() or 1)


def _arrange_on_circle(count: int) -> np.ndarray:
    return np.exp(2j * np.pi * (np.linspace(0, 1, count, endpoint=False) + 0.25))


def _compute_spectral_start(signs: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    """Return two leading eigenvectors of the normalised signed modularity matrix, with some noise."""
    from scipy.sparse.linalg import lobpcg

    ally_degree, degree = (signs > 0).sum(axis=1)[:, None], np.diff(signs.indptr)[:, None]
    # Raising low degrees keeps the eigenvectors from concentrating on small components and dangling trees.
    # In a nearly regular network, such as a lattice, loops make up for that, so its borders do not fold.
    scale = np.maximum(degree, degree.mean() + 1) ** -0.5
    padding = 1 - degree * scale**2 if degree.max() < 2 * degree.mean() else 0 * scale

    def multiply(block: np.ndarray) -> np.ndarray:
        scaled = scale * block
        expected = ally_degree * (ally_degree * scaled).sum(axis=0) / max(ally_degree.sum(), 1)
        return scale * (signs @ scaled - expected) + padding * block

    noise = rng.normal(size=(len(degree), 2))
    with warnings.catch_warnings(action="ignore"):  # about convergence, which a starting point does not need
        vectors = lobpcg(multiply, noise.copy(), maxiter=60, tol=1e-4)[1] * scale
    return (np.tanh(vectors / (2 * vectors.std() + 1e-30)) + 0.01 * noise) @ np.array([1, 1j])


def _minimize_energy(signs: sparse.csr_array, points: np.ndarray) -> np.ndarray:
    """Descend with momentum from `points`, with a shrinking limit on the length of a step."""
    edges = sparse.triu(signs, format="coo")
    edge_indices = np.arange(edges.nnz)
    incidence = sparse.csr_array(
        (
            np.repeat(np.array([1, -1], np.float32), edges.nnz),
            (np.append(edges.row, edges.col), np.tile(edge_indices, 2)),
        ),
        shape=(len(points), edges.nnz),
    )
    sources, targets = edges.row.astype(np.intp), edges.col.astype(np.intp)
    is_ally = (edges.data > 0).astype(np.float32)
    ally_degree = np.bincount(sources, is_ally, len(points)) + np.bincount(targets, is_ally, len(points))
    charge = (ally_degree + 1).astype(np.float32)
    inertia = (np.diff(signs.indptr) + 1).astype(np.float32)
    points, velocity = points.astype(np.complex64), np.zeros(len(points), np.complex64)
    softening = np.float32(1 / len(points) + 1e-3)
    for max_step in np.geomspace(0.3, 0.01, _FORCE_ITERATIONS, dtype=np.float32):
        offsets = points[targets] - points[sources]
        squared = offsets.real**2 + offsets.imag**2 + softening
        offsets *= is_ally / np.sqrt(np.sqrt(squared)) - (1 - is_ally) / (1 + squared)
        force = (incidence @ offsets.view(np.float32).reshape(-1, 2)).view(np.complex64)[:, 0]
        force += charge * _compute_repulsion(points, charge / charge.sum()) - (0.1 * inertia + 0.3) * points
        velocity = 0.7 * velocity + 0.2 * force / inertia
        velocity /= np.maximum(abs(velocity) / max_step, 1)
        points += velocity
    return points


def _compute_repulsion(points: np.ndarray, charge: np.ndarray) -> np.ndarray:
    """Return, at each point, the sum of the fields ``charge / distance`` of the others."""
    if len(points) <= _MAX_PAIRWISE_AGENTS:
        offsets = points[:, None] - points
        return (offsets * (charge / (offsets.real**2 + offsets.imag**2 + np.float32(1e-4)))).sum(axis=1)
    # Spread each charge over its four nearest mesh nodes, convolve, and interpolate with the same weights.
    xy = np.stack([points.real - points.real.min(), points.imag - points.imag.min()])
    spacing = xy.max() / (_MESH_SIZE - 1.001)
    cell = (xy / spacing).astype(np.intp)
    x_fraction, y_fraction = (xy / spacing - cell).astype(np.float32)
    size = 2 * _MESH_SIZE  # padded, because the transform is periodic
    indices = cell[0] * size + cell[1] + np.array([[0], [1], [size], [size + 1]])
    weights = (np.stack([1 - x_fraction, x_fraction])[:, None] * [1 - y_fraction, y_fraction]).reshape(4, -1)
    density = np.bincount(indices.ravel(), (weights * charge).ravel(), size**2).astype(np.float32)
    field = fft.ifft2(fft.fft2(density.reshape(size, size)) * _transform_field(size))
    return (field.ravel()[indices] * weights).sum(axis=0) / spacing


@cache
def _transform_field(size: int) -> np.ndarray:
    """Return the Fourier transform of the field of a unit charge, on a mesh of unit spacing."""
    axis = fft.fftfreq(size, 1 / size)
    offsets = axis[:, None] + 1j * axis
    return fft.fft2(offsets / np.maximum(abs(offsets) ** 2, 1)).astype(np.complex64)


def _normalize_points(points: np.ndarray) -> np.ndarray:
    """Centre `points`, make their long axis horizontal, and pull outliers in to a radius of about 1."""
    points = points - points.mean()
    points = points * np.exp(-0.5j * np.angle((points**2).sum())) / np.quantile(abs(points), 0.9)
    radius = np.maximum(abs(points), 1)
    return points / radius * (1 + 0.4 * np.tanh((radius - 1) / 0.4))


def _separate_points(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Push apart the points that are closer than a distance that shrinks with their number."""
    from scipy.spatial import KDTree

    min_distance = 0.8 / np.sqrt(len(points))
    points = points + min_distance / 4 * (rng.normal(size=(len(points), 2)) @ np.array([1, 1j]))
    for _ in range(_SEPARATION_ITERATIONS):
        xy = np.column_stack([points.real, points.imag])
        distances, nearest = KDTree(xy, balanced_tree=False).query(xy, range(2, min(len(xy), 5) + 1))
        overlap = np.maximum(min_distance / np.maximum(distances, 1e-12) - 1, 0)
        points = points + 0.5 * ((points[:, None] - points[nearest]) * overlap).sum(axis=1)
    return points
