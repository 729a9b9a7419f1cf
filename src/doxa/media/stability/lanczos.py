"""The slowest mode of an undirected network of allies in which some agents are held at zero.

    (D - A) v = value * diag(mass) v        over the `members`, with v = 0 elsewhere.

Lanczos's three-term recurrence keeps two vectors, so a step costs little more than one pass over the edges.
Lost orthogonality only repeats eigenvalues that have already converged, so it is left alone.

Paige (1980), Linear Algebra and its Applications 34, 235.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from doxa.core.progress import Progress, scale_progress
from doxa.kernels.jit import jit

ACCURACY = 1e-8
_SMALL_PROBLEM_ACCURACY = 1e-12  # what a solve aims for until it has visited _SMALL_PROBLEM_WORK edges
_SMALL_PROBLEM_WORK = 2e7
_FIRST_CHECK = 16  # an exact solve seldom ends in fewer steps
_INTERRUPTIBLE_AGENTS = 20_000  # beyond which a solve may take seconds


class CsrRows(NamedTuple):
    """A CSR matrix for compiled code. Unsigned indices avoid the check for a negative index."""

    starts: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray  # empty if every weight is 1, which saves two thirds of the bytes read


def to_csr_rows(matrix: sparse.csr_array) -> CsrRows:
    starts, neighbours = (
        coefficient.astype(np.int32, copy=False) for coefficient in (matrix.indptr, matrix.indices)
    )
    weights = matrix.data if np.count_nonzero(matrix.data != 1) else matrix.data[:0]
    return CsrRows(starts.view(np.uint32), neighbours.view(np.uint32), weights)


@jit(tiered=True, error_model="numpy")
def _advance_basis(
    rows: CsrRows,
    members: np.ndarray,
    degree: np.ndarray,
    mass: np.ndarray,
    current: np.ndarray,
    previous: np.ndarray,
    norm: float,
    previous_norm: float,
) -> tuple[float, float]:
    """Overwrite `previous` with the next Lanczos vector. Return the diagonal entry and the vector's norm."""
    starts, neighbours, weights = rows
    diagonal, inverse_norm, previous_weight = 0.0, 1 / norm, norm / previous_norm
    for i in members:
        neighbour_sum = 0.0
        if len(weights):
            for edge in range(starts[i], starts[i + np.uint32(1)]):
                neighbour_sum += weights[edge] * current[neighbours[edge]]
        else:
            for edge in range(starts[i], starts[i + np.uint32(1)]):
                neighbour_sum += current[neighbours[edge]]
        previous[i] = (
            inverse_norm * (degree[i] * current[i] - neighbour_sum) / mass[i] - previous_weight * previous[i]
        )
        diagonal += mass[i] * previous[i] * current[i]
    diagonal *= inverse_norm
    square = 0.0
    for i in members:
        previous[i] -= diagonal * inverse_norm * current[i]
        square += mass[i] * (previous[i] * previous[i])
    return diagonal, np.sqrt(square)


@jit(tiered=True)
def _initialize_basis(members: np.ndarray, mass: np.ndarray, start: np.ndarray, work: np.ndarray) -> float:
    square = 0.0
    for i in members:
        work[0, i], work[1, i] = start[i], 0.0
        square += mass[i] * (start[i] * start[i])
    return np.sqrt(square)


@jit(tiered=True, error_model="numpy")
def _solve_tridiagonal(diagonal: np.ndarray, norms: np.ndarray, high: float) -> tuple[float, np.ndarray]:
    """The lowest eigenvalue, known to be at most `high`, and its vector, of the tridiagonal matrix."""
    size, low = len(diagonal), -1e-12
    while high - low > 1e-15:  # a shift lies below the spectrum exactly when every pivot is positive
        shift = (low + high) / 2
        pivot, k = diagonal[0] - shift, 1
        while pivot > 0 and k < size:
            pivot = diagonal[k] - shift - (norms[k] * norms[k]) / pivot
            k += 1
        low, high = (shift, high) if pivot > 0 else (low, shift)
    pivots, vector = np.empty(size), np.empty(size)
    for k in range(size):
        pivots[k] = diagonal[k] - (low - 1e-14) - ((norms[k] * norms[k]) / pivots[k - 1] if k else 0.0)
        vector[k] = 0.0 if k else 1.0
    for _ in range(3):  # inverse iteration
        for k in range(1, size):
            vector[k] -= norms[k] / pivots[k - 1] * vector[k - 1]
        square = 0.0
        for k in range(size - 1, -1, -1):
            vector[k] = (vector[k] - (norms[k + 1] * vector[k + 1] if k + 1 < size else 0.0)) / pivots[k]
            square += vector[k] * vector[k]
        for k in range(size):
            vector[k] /= np.sqrt(square)
    return max(high, 0.0), vector


def solve_lowest_eigenvalue(
    rows: CsrRows,
    members: np.ndarray,
    degree: np.ndarray,
    mass: np.ndarray,
    start: np.ndarray,
    floor: float = 0.0,
    accuracy: float = _SMALL_PROBLEM_ACCURACY,
    progress: Progress | None = None,
) -> tuple[float, np.ndarray]:
    """The lowest eigenvalue that `start` overlaps, and its eigenvector in the Lanczos basis.

    The estimate only falls, so the solve ends early once it is below `floor`.
    """
    problem = rows, members, degree, mass, start, np.zeros((2, len(degree))), floor, accuracy
    if len(members) < _INTERRUPTIBLE_AGENTS:
        return _run_lanczos(*problem, None)
    return _run_lanczos.py_func(*problem, progress)  # from Python, which sees Ctrl-C between the steps


@jit(tiered=True)
def _count_step_work(rows: CsrRows, members: np.ndarray) -> float:
    work = 0.0
    for i in members:
        work += rows.starts[i + 1] - rows.starts[i] + 4
    return work


@jit(tiered=True)
def _run_lanczos(
    rows: CsrRows,
    members: np.ndarray,
    degree: np.ndarray,
    mass: np.ndarray,
    start: np.ndarray,
    work: np.ndarray,
    floor: float,
    accuracy: float,
    progress: Progress | None,
) -> tuple[float, np.ndarray]:
    step_work = _count_step_work(rows, members)
    diagonal, norms = np.empty(32), np.empty(33)
    norms[0] = _initialize_basis(members, mass, start, work)
    value, steps, next_check = 2.0, 0, 1 if floor > 0 or accuracy > ACCURACY else _FIRST_CHECK
    while True:
        if steps == len(diagonal):
            diagonal, norms = np.concatenate((diagonal, diagonal)), np.concatenate((norms, norms))
        current, previous = work[steps % 2], work[1 - steps % 2]
        diagonal[steps], norms[steps + 1] = _advance_basis(
            rows, members, degree, mass, current, previous, norms[steps], norms[max(steps - 1, 0)]
        )
        steps += 1
        if steps < next_check and norms[steps] > 1e-7:
            continue
        next_check = steps + (1 + steps // 16 if step_work > 1e4 else 2 + steps // 4)
        previous_value = value
        value, vector = _solve_tridiagonal(diagonal[:steps], norms, min(value, diagonal[0]))
        residual = abs(norms[steps] * vector[-1])
        error = min(value, residual)
        if progress is not None:  # a guess: a lattice, which is slow, takes a few times its side in steps
            progress(steps / (steps + len(members) ** 0.5))
        if value < floor or error <= max(accuracy, ACCURACY * value):
            return value, vector
        # The eigenvalue's error is about the residual squared, so it settles long before the vector does.
        # Tiny eigenvalues may crowd together, though, and only a tiny residual tells those apart.
        has_converged = residual < 1e-5 * value and previous_value - value < 1e-2 * ACCURACY
        if steps * step_work > _SMALL_PROBLEM_WORK and (error <= ACCURACY or has_converged):
            return value, vector


@jit(tiered=True)
def build_eigenvector(
    rows: CsrRows,
    members: np.ndarray,
    degree: np.ndarray,
    mass: np.ndarray,
    start: np.ndarray,
    coefficients: np.ndarray,
) -> np.ndarray:
    """Return the eigenvector with these `coefficients`, by building the same Lanczos basis again."""
    work, vector = np.zeros((2, len(degree))), np.zeros(len(degree))
    norm = previous_norm = _initialize_basis(members, mass, start, work)
    for step, coefficient in enumerate(coefficients):
        current, previous = work[step % 2], work[1 - step % 2]
        for i in members:
            vector[i] += coefficient / norm * current[i]
        if step + 1 < len(coefficients):
            _, next_norm = _advance_basis(rows, members, degree, mass, current, previous, norm, previous_norm)
            previous_norm, norm = norm, next_norm
    return vector


def solve_lowest_eigenvalues(
    rows: CsrRows,
    members: np.ndarray,
    bounds: np.ndarray,
    selected: np.ndarray,
    degree: np.ndarray,
    mass: np.ndarray,
    progress: Progress | None,
) -> np.ndarray:
    """Return the lowest eigenvalue of each `selected` component of `members`, as split by `bounds`.

    The start is the mode that the component would have without partisans: sqrt(degree) in the symmetric form.
    """
    if len(members) < _INTERRUPTIBLE_AGENTS:
        return _solve_components(rows, members, bounds, selected, degree, mass)
    large, start = np.diff(bounds) >= _INTERRUPTIBLE_AGENTS, np.ones(len(degree))
    values = _solve_components(rows, members, bounds, selected & ~large, degree, mass)
    for k in np.flatnonzero(selected & large):
        stage = scale_progress(progress, *(bounds[k : k + 2] / len(members)))
        values[k], _ = solve_lowest_eigenvalue(
            rows, members[bounds[k] : bounds[k + 1]], degree, mass, start, progress=stage
        )
    return values


@jit(tiered=True)
def _solve_components(
    rows: CsrRows,
    members: np.ndarray,
    bounds: np.ndarray,
    selected: np.ndarray,
    degree: np.ndarray,
    mass: np.ndarray,
) -> np.ndarray:
    """No edge joins two components, so they share one `work` array, which is zero at the partisans."""
    values, work, start = np.zeros(len(selected)), np.zeros((2, len(degree))), np.ones(len(degree))
    for k in range(len(selected)):
        if selected[k]:
            component = members[bounds[k] : bounds[k + 1]]
            values[k], _ = _run_lanczos(
                rows, component, degree, mass, start, work, 0.0, _SMALL_PROBLEM_ACCURACY, None
            )
    return values
