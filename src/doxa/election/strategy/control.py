"""The optimal adaptive rate when the slowest rate is positive, by dynamic programming.

The log-odds follow a random walk on a grid, under which the share is a martingale. Backwards from election
day, the value gains rate^2 dt times its curvature at each step, so the fast rate pays where that is large.
"""

import math

import numpy as np
import xarray as xr
from scipy import special

from doxa.core.errors import InputError
from doxa.kernels.jit import jit

_MAX_NODE_UPDATES = 4e8
_TABLE_SIZE = 50  # the number of times, and of budgets, in the policy table


def solve_control(
    share: float, above: float, slow: float, fast: float, horizon: float, fast_time: float
) -> tuple[float, xr.DataArray]:
    """Maximize the probability of ending above a share.

    Parameters
    ----------
    share, above : float
        The share today, and the share to exceed.
    slow, fast : float
        The two rates, for candidates at unit distance.
    horizon : float
        The time to the election.
    fast_time : float
        The total time allowed at the fast rate.

    Returns
    -------
    probability : float
    is_fast : xarray.DataArray
        Whether the fast rate is optimal, by time, remaining fast time and share.
    """
    spread, has_budget = fast * math.sqrt(horizon), fast_time < horizon
    if spread > 10:
        raise InputError(f"fastest * sqrt(horizon) is {spread:g}, above the limit of 10. Lower fastest.")
    fast_spread, max_spread = fast * math.sqrt(fast_time), math.sqrt(slow**2 * horizon + fast**2 * fast_time)
    # A budget adds a dimension, so the grid is then as fine as a fixed amount of work allows.
    budget_spacing = (15 * (spread * fast_spread) ** 2 * max_spread / _MAX_NODE_UPDATES) ** 0.2
    spacing = max(spread / 200, has_budget * budget_spacing)
    steps = _TABLE_SIZE * math.ceil(1.1 * (spread / spacing) ** 2 / _TABLE_SIZE)
    half = math.ceil(min(6 * max_spread + max_spread**2 / 2, 30) / spacing) + 2
    # The target lies midway between two nodes, unless `slow` is so small that a smaller lead is safe.
    offset = min(spacing / 2, 2 * slow * math.sqrt(horizon))
    log_odds = special.logit(above) + spacing * np.arange(-half, half) + offset
    p_up = np.cosh((log_odds + spacing) / 2) / (2 * math.cosh(spacing / 2) * np.cosh(log_odds / 2))

    fast_steps = steps * fast_time / horizon if has_budget else 0.0
    value = np.tile(np.arange(2 * half) >= half, (math.ceil(fast_steps) + 1, 1)).astype(float)
    budgets = np.unique(np.linspace(0, len(value) - 1, _TABLE_SIZE).round().astype(int))
    p_slow, p_fast = (horizon / steps * (rate / spacing) ** 2 for rate in (slow, fast))
    is_fast, policy = np.zeros(value.shape, bool), []
    for _ in range(_TABLE_SIZE):
        _iterate_values(value, p_up, p_slow, p_fast, steps // _TABLE_SIZE, is_fast)
        policy.append(is_fast[budgets])

    shares, times = special.expit(log_odds), np.arange(_TABLE_SIZE) * horizon / _TABLE_SIZE
    by_budget = [np.interp(share, shares, row) for row in value]
    spare_budgets = budgets * horizon / steps if has_budget else [math.inf]
    table = xr.DataArray(policy[::-1], {"time": times, "spare_budget": spare_budgets, "share": shares})
    return float(np.interp(fast_steps, np.arange(len(value)), by_budget)), table


@jit
def _iterate_values(
    value: np.ndarray, p_up: np.ndarray, p_slow: float, p_fast: float, steps: int, is_fast: np.ndarray
) -> None:
    """Take `steps` backward steps in place. Row b of `value` has b fast steps left; one row has no budget.

    The walk moves with the probability `p_slow` or `p_fast`, and a move goes up with the probability `p_up`.
    """
    rows, nodes = value.shape
    updated = np.empty(nodes)
    for _ in range(steps):
        for row in range(rows - 1, -1, -1):
            kept, spent, choices = value[row], value[max(row - 1, 0)], is_fast[row]
            p_move = p_fast if row > 0 or rows == 1 else p_slow
            for i in range(nodes - 2):
                p = p_up[i + 1]
                if_slow = kept[i + 1] + p_slow * (p * kept[i + 2] + (1 - p) * kept[i] - kept[i + 1])
                if_fast = spent[i + 1] + p_move * (p * spent[i + 2] + (1 - p) * spent[i] - spent[i + 1])
                choices[i + 1] = if_fast > if_slow * (1 + 1e-14)
                updated[i] = max(if_slow, if_fast)
            for i in range(nodes - 2):
                kept[i + 1] = updated[i]
