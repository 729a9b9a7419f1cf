"""The numbers that docs/classic.md quotes are recomputed and found in its text."""

import pytest

import doxa


@pytest.mark.parametrize(("count", "label"), [(1, "1 partisan among 100 agents"), (40, "40 partisans")])
def test_comparison_with_the_bayesian_model(read_manual, count, label):
    network = doxa.Network.barabasi_albert(100, 3, seed=1)
    partisans, options = (
        dict.fromkeys(range(100 - count, 100), 0.4),
        {"steps": 2000, "replicas": 100, "seed": 1},
    )
    opinions = doxa.classic.degroot(network, zealots=partisans, **options)["opinion"]
    society = doxa.Society(network, grid=[0.4, 0.6], learning_rate=0.49, partisans=partisans)
    beliefs = doxa.simulate(society, doxa.Coin(0.6), **options)["belief"]
    degroot, bayesian = (
        float(values.drop_sel(agent=list(partisans)).mean())
        for values in (opinions, (beliefs * beliefs["theta"]).sum("theta"))
    )
    assert f"| {label} | {degroot:.2f} | {bayesian:.2f} |" in read_manual("classic")
