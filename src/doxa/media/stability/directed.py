"""The lowest eigenvalue, on strongly connected components, of M = diag(rate) (I - A / degree).

Where most edges point one way, as in a hierarchy, M is far from symmetric, and an ordinary solver can be
wrong in its first digit. So every value is verified. For any positive v,

    min_i (M v)_i / v_i  <=  lowest eigenvalue  <=  max_i (M v)_i / v_i,

and a shift lies below it exactly when every pivot of M - shift is positive.

Berman and Plemmons (1994), Nonnegative Matrices in the Mathematical Sciences, chapters 2 and 6.
"""

import numpy as np
from scipy import sparse

_BOUND_WIDTH = 2e-9  # the width of bounds that verify a solver, whose own error is far smaller
_ACCURACY = 1e-11
_DENSE_AGENTS = 100
_MIN_RELATIVE_ENTRY = 1e-9  # beside the largest entry of a computed eigenvector, smaller ones may be noise
_MAX_RESCALINGS, _MAX_FAILURES = 40, 3
_POWER_STEPS = 900  # each at most halves an entry, so none underflows
_INVERSE_STEPS = 12


def solve_block_eigenvalues(blocks: sparse.csr_array, bounds: np.ndarray, selected: np.ndarray) -> np.ndarray:
    """Return the eigenvalue of each `selected` diagonal block between `bounds`, and 0 for the rest."""
    sizes = np.diff(bounds)
    values = np.where(selected, np.nan, 0.0)
    for size in np.unique(sizes[selected & (sizes <= _DENSE_AGENTS)]):
        same_size = np.flatnonzero(selected & (sizes == size))
        values[same_size] = _solve_with_lapack(blocks, bounds[same_size], size)
    for k in np.flatnonzero(np.isnan(values)):
        block = blocks[bounds[k] : bounds[k + 1], bounds[k] : bounds[k + 1]]
        values[k] = _solve_with_arpack(block) if sizes[k] > _DENSE_AGENTS else _solve_by_bisection(block)
    return np.maximum(values, 0)


def _solve_with_lapack(blocks: sparse.csr_array, offsets: np.ndarray, size: int) -> np.ndarray:
    """The values of the blocks of this size that begin at `offsets`; NaN where there is no proof."""
    rows = blocks[(offsets[:, None] + np.arange(size)).ravel()].tocoo()
    stack, block = np.zeros((len(offsets), size, size)), rows.row // size
    stack[block, rows.row % size, rows.col - offsets[block]] = rows.data
    values, vectors = np.linalg.eig(stack)
    each, lowest = np.arange(len(offsets)), values.real.argmin(axis=1)
    vector = np.maximum(abs(vectors[each, :, lowest]), 1e-100)
    ratios = np.einsum("bij,bj->bi", stack, vector) / vector
    value = values.real[each, lowest]
    return np.where(abs(ratios - value[:, None]).max(axis=1) < _BOUND_WIDTH, value, np.nan)


def _solve_with_arpack(matrix: sparse.csr_array) -> float:
    """Solve, and rescale by the eigenvector until that is flat, which makes its small entries exact too."""
    from scipy.sparse import linalg

    flat, identity, failures = np.ones(matrix.shape[0]), sparse.eye_array(matrix.shape[0]), 0
    for _ in range(_MAX_RESCALINGS):
        try:  # shifted, because ARPACK's tolerance is relative to the eigenvalue, which may be tiny
            values, vectors = linalg.eigs(identity - matrix, 1, which="LR", v0=flat, tol=1e-12, maxiter=20)
        except linalg.ArpackNoConvergence:
            if (failures := failures + 1) > _MAX_FAILURES:  # long cycles and lattices, cheap to factorise
                break
            vector = _apply_power_iteration(identity - matrix / 2, flat)
        else:
            value, vector = 1 - values[0].real, abs(vectors[:, 0])
            vector = np.maximum(vector / vector.max(), _MIN_RELATIVE_ENTRY)
            if abs(matrix @ vector / vector - value).max() < _BOUND_WIDTH:
                return float(value)
        matrix = sparse.diags_array(1 / vector) @ matrix @ sparse.diags_array(vector)
    return _solve_by_bisection(matrix)


def _apply_power_iteration(walk: sparse.csr_array, vector: np.ndarray) -> np.ndarray:
    """Power iteration, which is slow but never subtracts, and so gets even the smallest entries right."""
    for _ in range(_POWER_STEPS):
        vector = walk @ vector
    return vector


def _solve_by_bisection(matrix: sparse.csr_array) -> float:
    """Bisect on the pivots. Each shift below the eigenvalue also serves for inverse iteration."""
    low, high = 0.0, float(matrix.diagonal().min())
    shift, vector = low, np.ones(matrix.shape[0])
    while high - low > _ACCURACY:
        if (factors := _factorize_if_positive(matrix, shift)) is None:
            high = shift
        else:
            low = shift
            with np.errstate(all="ignore"):  # the vector's range may exceed that of floats
                for _ in range(_INVERSE_STEPS):
                    vector = factors.solve(vector / vector.max())
                ratios = matrix @ vector / vector
            if vector.min() > 1e-280 and np.isfinite(ratios).all():
                low, high = max(low, ratios.min()), min(high, ratios.max())
        shift = (low + high) / 2
    return shift


def _factorize_if_positive(matrix: sparse.csr_array, shift: float) -> "sparse.linalg.SuperLU | None":
    """The factors of `matrix - shift` with pivots on the diagonal, if all of those are positive."""
    from scipy.sparse import linalg

    shifted = (matrix - shift * sparse.eye_array(matrix.shape[0])).tocsc()
    try:
        factors = linalg.splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    except RuntimeError:  # a pivot of exactly 0
        return None
    return factors if (factors.U.diagonal() > 0).all() else None
