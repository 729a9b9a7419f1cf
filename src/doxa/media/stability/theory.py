"""The formulas of the instability condition.

    growth rate = KL(truth || partisans) - KL(truth || rival) + ln(1 - learning_rate * lambda_p)

Horstman, Melatos and Farokhi (2025), equations (17), (21), (22), (24) and (25).
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from doxa.core.errors import InputError
from doxa.core.validation import validate_float
from doxa.media.society import Society


def kl_divergence(truth: float, bias: ArrayLike) -> Any:
    """Return KL(truth || bias), the mean evidence per toss against `bias`.

    Parameters
    ----------
    truth : float
        The probability of heads.
    bias : array_like
        Hypotheses about that probability.

    Returns
    -------
    float or numpy.ndarray
        The divergence in nats.
    """
    truth, bias = validate_float("truth", truth, 0, 1), np.asarray(bias, dtype=float)
    if not (bias.min() >= 0 and bias.max() <= 1):
        raise InputError("Each bias must be a number from 0 to 1.")
    with np.errstate(divide="ignore"):
        sides = [(truth, bias), (1 - truth, 1 - bias)]
        return sum(
            probability * np.log(probability / hypothesis)
            for probability, hypothesis in sides
            if probability > 0
        )


def growth_rate(divergence: ArrayLike, learning_rate: ArrayLike, lambda_p: ArrayLike) -> Any:
    """Return the growth rate of belief outside the partisans' bias. Below zero, the partisans win.

    Parameters
    ----------
    divergence : array_like
        The evidence per step for the rival bias, in nats.
    learning_rate, lambda_p : array_like
        Their product is the partisans' pull on the slowest mode.

    Returns
    -------
    float or numpy.ndarray
        The rate in nats per step.
    """
    return np.add(divergence, np.log1p(-np.multiply(learning_rate, lambda_p)))


def critical_pull(divergence: ArrayLike) -> Any:
    """Return the product ``learning_rate * lambda_p`` above which partisans win.

    Parameters
    ----------
    divergence : array_like
        The evidence per step for the rival bias, in nats.

    Returns
    -------
    float or numpy.ndarray
        ``1 - exp(-divergence)``.
    """
    return -np.expm1(np.negative(divergence))


def fixed_points(pull: float, partisan_bias: float, truth: float) -> dict[str, list[float]]:
    """Return the beliefs that one side of the coin leaves unchanged, for two states and agents who agree.

    Parameters
    ----------
    pull : float
        ``learning_rate * lambda_p``.
    partisan_bias, truth : float
        The two states.

    Returns
    -------
    dict
        For "heads" and "tails", the fixed beliefs in `partisan_bias`. Only certainty is in both lists, so
        only certainty can be learnt.
    """
    pull = validate_float("pull", pull, 0, 1)
    false, true = validate_float("partisan_bias", partisan_bias, 0, 1), validate_float("truth", truth, 0, 1)
    probabilities = {"heads": (false, true), "tails": (1 - false, 1 - true)}
    return {
        toss: [pull * b / (b - a), 1.0] if pull * b < b - a else [1.0]
        for toss, (a, b) in probabilities.items()
    }


def mixing_matrix(society: Society) -> sparse.csr_array:
    """Return W, the persuadable block of ``I - mu (I - A / degree)``.

    Parameters
    ----------
    society : Society
        A society of allies.

    Returns
    -------
    scipy.sparse.csr_array
        Rows and columns follow the order of the persuadable agents' labels.
    """
    network = society.network
    if network.signed:
        raise InputError("W describes allies only, and this network has opponents.")
    listens = network.degree > 0
    rate = society.learning_rate * listens
    pull = sparse.diags_array(rate / np.where(listens, network.degree, 1))
    persuadable = np.flatnonzero(~society.is_partisan)
    return sparse.csr_array(sparse.diags_array(1 - rate) + pull @ network.adjacency)[persuadable][
        :, persuadable
    ]
