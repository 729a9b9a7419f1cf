"""The numbers that docs/campaigns.md quotes are recomputed and found in its text."""

import networkx as nx
import numpy as np
import pytest

import doxa

TUTORIAL = {
    "groups": "club",
    "reach": "Officer",
    "peer_pressure": 3.0,
    "steps": 64,
    "replicas": 4000,
    "seed": 1,
}
NETWORK_FILES = {
    "Political books": "polbooks.gexf",
    "Political blogs": "polblogs.gml",
    "Highland tribes": "out.ucidata-gama",
}


def test_tutorial(read_manual, race, news):
    manual, club = read_manual("campaigns"), doxa.Network(nx.karate_club_graph())
    run = doxa.campaign(race, club, news, every=64, **TUTORIAL).sel(candidate="Yes")
    wins, clean_wins = float(run["win_probability"]), float(run["clean_win_probability"])
    assert f"Yes wins {wins:.1%} of the campaigns, against {clean_wins:.1%} without" in manual

    choice = doxa.choose_wary(race, club, news, 3, **TUTORIAL)
    headline_and_table = str(choice).splitlines()[:8]
    assert " ".join(" ".join(headline_and_table).split()) in manual

    officers = np.flatnonzero(club.attributes["club"] == "Officer")
    *hubs, third = officers[np.argsort(-club.degree[officers], kind="stable")][:3]
    assert f"all {len(officers)} who hear" in manual
    assert f"hubs, {min(hubs)} and {max(hubs)}, but then takes {third}," in manual


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "budget"),
    [("Karate club", 5), ("Political books", 10), ("Political blogs", 50), ("Highland tribes", 4)],
)
def test_comparison_table(read_manual, request, race, news, name, budget):
    if name in NETWORK_FILES:
        network = doxa.read_network(request.getfixturevalue("data") / "networks" / NETWORK_FILES[name])
    else:
        network = doxa.Network(nx.karate_club_graph())
    choice = doxa.choose_wary(race, network, news, budget, peer_pressure=5, steps=64, replicas=4000, seed=1)
    flip, (low, high) = (
        choice.table["flip"],
        100 * choice.table.loc["by degree", ["excess_low", "excess_high"]],
    )
    difference = "the same set" if choice.is_by_degree else f"{low:.1f} to {high:.1f} points"
    cells = [f"{flip[method]:.1%}" for method in ("chosen", "by degree", "by chance")]
    row = " | ".join([str(budget), *cells, difference])
    manual = read_manual("campaigns")
    assert f"| {name}, {len(network):,}" in manual and f") | {row} |" in manual
    assert f"With nobody wary it is {flip['nobody']:.1%}" in manual
