"""Laminar phases, against their definition and the first-passage law."""

import itertools

import numpy as np
import pytest
from scipy import integrate, optimize

import doxa
from doxa import Coin, Network, Society


def test_phases_match_a_plain_count_of_quiet_steps():
    society = Society(Network.complete(4), 0.45, partisans={0: 0.3})
    run = doxa.simulate(society, Coin(0.6), 250, replicas=6, seed=1, record=["snapshots", "intermittency"])
    rows = run["snapshot"].values
    is_quiet = abs(np.diff(rows, axis=1)).max(axis=3) < 0.01 * rows[:, :-1].max(axis=3)
    expected = []
    for replica, agent in itertools.product(range(6), range(1, 4)):
        start = 1
        for value, steps in itertools.groupby(is_quiet[replica, :, agent]):
            length = len(list(steps))
            expected += [[replica, agent, start, length, start + length <= 250]] * bool(
                value and length >= 10
            )
            start += length
    result, columns = doxa.intermittency(run, 10), ["replica", "agent", "start", "length", "has_ended"]
    assert result.phases[columns].to_numpy().tolist() == expected
    own = np.array([row for row in expected if row[1] == 2])
    bursts = [b[2] - a[2] - a[3] for a, b in itertools.pairwise(own) if a[0] == b[0]]
    assert 0 < own[:, 4].mean() < 1
    row = result.table.loc[2, ["laminar_share", "breakouts", "laminar_mean", "burst_mean"]]
    assert row.tolist() == pytest.approx(
        [own[:, 3].sum() / 1500, own[:, 4].sum() / 6, own[:, 3].mean(), np.mean(bursts)]
    )
    means, summary = doxa.intermittency(run).table.mean(), doxa.summarise(run)["value"]
    assert summary[["intermittent_share", "laminar_share"]].tolist() == pytest.approx(
        means[["intermittent", "laminar_share"]].tolist()
    )
    assert doxa.intermittency(run, 999).table["turbulent"].eq(1).all()
    with pytest.raises(doxa.InputError, match="intermittency"):
        doxa.intermittency(run.drop_dims("agent_interval"))


@pytest.mark.slow
def test_long_laminar_phases_follow_the_first_passage_law():
    pull = 0.055  # the threshold is 0.078
    society = Society(Network.complete(2), pull, grid=[0.4, 0.6], partisans={0: 0.4})
    run = doxa.simulate(society, Coin(0.6), 200_000, replicas=16, seed=1, record="intermittency")
    lengths = doxa.intermittency(run).phases["length"]
    factors = (1 - pull) * np.array([1.5, 2 / 3])
    rate = -np.log(optimize.minimize_scalar(lambda s: factors**s @ [0.6, 0.4]).fun)
    edges = np.array([200, 400, 800, 1600])
    expected = np.array(
        [
            integrate.quad(lambda t: t**-1.5 * np.exp(-rate * t), *ends)[0]
            for ends in itertools.pairwise(edges)
        ]
    )
    counts = np.histogram(lengths, edges)[0]
    expected *= counts.sum() / expected.sum()
    assert (abs(counts - expected) < 4 * np.sqrt(expected)).all()
    assert counts.sum() > 1000


@pytest.mark.slow
def test_the_triad_of_figure_10_breaks_out_only_from_a_partisan_with_tails():
    for width, is_expected in (0.01, lambda share: 0.4 < share < 0.75), (0, lambda share: share < 0.05):
        society = Society(Network.triad("G3"), partisans={2: 0.3}, partisan_width=width)
        run = doxa.simulate(society, Coin(0.6), 10_000, replicas=60, seed=1, record="intermittency")
        row = doxa.intermittency(run, 2000).table.loc[3]
        assert is_expected(row["intermittent"])
        assert not width or 5600 < row["first_breakout"] < 6800
