"""The Kalman filter and smoother for a random walk."""

from typing import NamedTuple

import numpy as np

from doxa.kernels.jit import jit


class FilterResult(NamedTuple):
    """The output of one pass of the filter."""

    whitened: np.ndarray  # (observation, column): innovations over their standard deviations
    log_determinant: float  # of the observations' covariance
    means: np.ndarray  # (report, state, column)
    covariances: np.ndarray  # (report, state, state)
    gains: np.ndarray  # (observation, state): the state's change per unit of whitened innovation
    scales: np.ndarray  # (observation,): one over the innovation's standard deviation


def run_kalman_filter(
    times: np.ndarray,
    races: np.ndarray,
    rows: np.ndarray,
    noise: np.ndarray,
    columns: np.ndarray,
    prior: np.ndarray,
    diffusion: np.ndarray,
    report_mask: np.ndarray,
) -> FilterResult:
    """Filter a random walk x, observed as `rows[i] . x(times[i])` plus noise of variance `noise[i]`.

    The walk restarts from Normal(0, prior) at time 0 in each race. The gains do not depend on the data,
    so each of `columns` is filtered in the same pass. Passing a regressor as a column keeps effects that do
    not change with time out of the state (de Jong 1991, The diffuse Kalman filter, Ann. Statist. 19).
    The state is reported after each observation in `report_mask`, and `columns` is overwritten.
    """
    return FilterResult(
        columns, *_filter_columns(times, races, rows, noise, columns, prior, diffusion, report_mask)
    )


@jit(fastmath={"contract"})
def _filter_columns(
    times: np.ndarray,
    races: np.ndarray,
    rows: np.ndarray,
    noise: np.ndarray,
    columns: np.ndarray,
    prior: np.ndarray,
    diffusion: np.ndarray,
    report_mask: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    (row_count, dimension), column_count = rows.shape, columns.shape[1]
    means, covariances = (
        np.empty((report_mask.sum(), dimension, column_count)),
        np.empty((report_mask.sum(), dimension, dimension)),
    )
    # A row of `state` is that of the covariance, then the mean of each column: both take the same update.
    state, projection = np.empty((dimension, dimension + column_count)), np.empty(dimension + column_count)
    gains, scales = np.empty((row_count, dimension)), np.empty(row_count)
    log_determinant, report_index = 0.0, 0
    for i in range(row_count):
        is_first = i == 0 or races[i] != races[i - 1]
        elapsed = times[i] if is_first else times[i] - times[i - 1]
        if is_first:
            state.fill(0.0)
        for j in range(dimension if is_first or elapsed else 0):
            for k in range(dimension):
                state[j, k] += elapsed * diffusion[j, k] + is_first * prior[j, k]
        for k in range(dimension):
            projection[k] = 0.0
        for c in range(column_count):
            projection[np.uint64(dimension + c)] = -columns[i, c]
        for j in range(dimension):
            weight = rows[i, j]
            for k in range(dimension + column_count if weight else 0):
                projection[k] += weight * state[j, k]
        variance = noise[i]
        for j in range(dimension):
            variance += rows[i, j] * projection[j]
        log_determinant += np.log(variance)
        scales[i] = scale = 1 / np.sqrt(variance)
        for c in range(column_count):
            columns[i, c] = -scale * projection[np.uint64(dimension + c)]
        for j in range(dimension):
            gains[i, j], step = projection[j] * scale, projection[j] / variance
            for k in range(dimension + column_count):
                state[j, k] -= step * projection[k]
        if report_mask[i]:
            for j in range(dimension):
                for c in range(column_count):
                    means[report_index, j, c] = state[j, dimension + c]
                for k in range(dimension):
                    covariances[report_index, j, k] = state[j, k]
            report_index += 1
    return log_determinant, means, covariances, gains, scales


def smooth_states(
    times: np.ndarray, means: np.ndarray, covariances: np.ndarray, diffusion: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the smoothed means and covariances of one race's filtered states (Rauch, Tung and Striebel)."""
    predicted = covariances[:-1] + np.diff(times)[:, None, None] * diffusion
    gains = covariances[:-1] @ np.linalg.pinv(predicted, hermitian=True)
    means, covariances = means.copy(), covariances.copy()
    for i in reversed(range(len(gains))):
        means[i] += gains[i] @ (means[i + 1] - means[i])
        covariances[i] += gains[i] @ (covariances[i + 1] - predicted[i]) @ gains[i].T
    return means, covariances
