"""Beliefs that come with labels land on the right agents and biases."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from doxa import Coin, InputError, Network, Society, simulate

TRIO, GRID = Network.complete(3), [0.4, 0.6]
REVERSED = pd.DataFrame({0.6: [0.1, 0.2, 0.25], 0.4: [0.9, 0.8, 0.75]}, index=[2, 1, 0])
ROWS = [[0.75, 0.25], [0.8, 0.2], [0.9, 0.1]]


@pytest.mark.parametrize(
    "priors",
    [
        REVERSED,
        dict(REVERSED.iterrows()),
        REVERSED.rename_axis(index="agent", columns="theta").unstack().to_xarray(),
    ],
    ids=["table", "mapping of rows", "part of a result"],
)
def test_priors_are_matched_by_label(priors):
    assert_array_equal(Society(TRIO, grid=GRID, priors=priors).priors, ROWS)


def test_one_labelled_row_serves_everyone():
    assert_array_equal(Society(TRIO, grid=GRID, priors=REVERSED.loc[0]).priors, [ROWS[0]] * 3)


@pytest.mark.parametrize("partisans", [REVERSED.loc[[1]], {1: REVERSED.loc[1]}])
def test_a_partisans_row_is_matched_by_label(partisans):
    assert_array_equal(Society(TRIO, grid=GRID, partisans=partisans).partisans[1], ROWS[1])


def test_likelihoods_are_matched_by_label():
    runs = [
        simulate(Society(TRIO, grid=GRID), Coin(0.6, likelihood=rows), 5, seed=1) for rows in (REVERSED, ROWS)
    ]
    assert runs[0].identical(runs[1])


def test_one_function_is_everyones_likelihood():
    coins = Coin(0.6, likelihood=lambda theta: theta / 2), Coin(0.6, likelihood=[[0.2, 0.3]] * 3)
    first, second = (simulate(Society(TRIO, grid=GRID), coin, 5, seed=1) for coin in coins)
    assert first.identical(second)


@pytest.mark.parametrize("private", [1, np.True_])
def test_anything_true_gives_private_tosses(private):
    run = simulate(Society(TRIO), Coin(0.6, private=private), 5, seed=1, record="tosses")
    assert run.sizes["channel"] == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": [0.3, 0.6], "priors": REVERSED}, "not those of the grid"),
        ({"partisans": pd.Series([0.3, 0.4], index=[1, 1])}, "twice"),
        ({"partisans": {1: 0.3, "1": 0.4}}, "twice"),
        ({"learning_rate": "club"}, "learning_rate must be a finite number"),
    ],
)
def test_what_cannot_be_matched_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        Society(TRIO, **options)
