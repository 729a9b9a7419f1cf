"""The search for the agents to make wary."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from doxa import FakeNews, InputError, Network
from doxa.joined import campaign, choose_wary

RUN_OPTIONS = {"steps": 16, "replicas": 2000, "seed": 2, "peer_pressure": 5.0}


def simulate_flips(race, network, news, wary, **options):
    return campaign(race, network, news, category=dict.fromkeys(wary, 2), every=16, **RUN_OPTIONS | options)[
        "flipped"
    ]


def test_table_matches_campaign_on_held_out_replicas(race, news):
    graph = nx.karate_club_graph()
    choice = choose_wary(race, graph, news, 3, effort=0.1, **RUN_OPTIONS)
    rows = {"chosen": choice.agents, "by degree": [33, 0, 32], "nobody": [], "everybody": graph}
    for name, wary in rows.items():
        assert choice.table.flip[name] == simulate_flips(race, graph, news, wary).mean()
    assert choice.table.excess_low["by chance"] > 0
    assert (choice.table.low <= choice.table.flip).all() and (choice.table.flip <= choice.table.high).all()
    assert (
        choose_wary(race, graph, news, 3, effort=0.1, **RUN_OPTIONS | {"replicas": 1}).agents == choice.agents
    )


def test_search_prefers_the_source_to_the_hub(race, news):
    graph = nx.DiGraph([("hub", "<source>"), *((reader, "hub") for reader in "abcdefgh")])
    choice = choose_wary(race, graph, news, 1, effort=0, **RUN_OPTIONS)
    assert choice.agents == ["<source>"]
    assert choice.table.excess_low["by degree"] > 0
    assert "better than picking by degree" in str(choice)
    assert "<source>" not in choice._repr_html_()


@pytest.mark.parametrize("opponents", [0.0, 0.4])
def test_search_is_close_to_exhaustive_enumeration(race, news, opponents):
    network = Network.barabasi_albert(8, 2, opponents=opponents, seed=4)
    flip_rates = [simulate_flips(race, network, news, pair).mean() for pair in combinations(range(8), 2)]
    table = choose_wary(race, network, news, 2, **RUN_OPTIONS).table
    assert table.flip["chosen"] < min(flip_rates) + 0.005 < np.median(flip_rates)
    assert table.low["by chance"] < np.mean(flip_rates) < table.high["by chance"]


def test_only_unaware_agents_who_receive_the_news_are_eligible(ternary_race):
    news = FakeNews("C", 1.5, decay=4.0, frequency=4.0)
    options = {
        "category": {0: 2, 1: 3},
        "partisans": {2: ternary_race.shares},
        "follows": {3: "L"},
        **RUN_OPTIONS,
    }
    options |= {"reach": np.arange(8) != 4, "replicas": 50, "effort": 0.01}
    assert choose_wary(ternary_race, Network.complete(8), news, 3, **options).agents == [5, 6, 7]
    assert set(choose_wary(ternary_race, Network.complete(8), news, 2, **options).agents) < {5, 6, 7}
    assert choose_wary(ternary_race, Network.complete(8), news, 0, **options).agents == []
    with pytest.raises(InputError, match="only 3 agents"):
        choose_wary(ternary_race, Network.complete(8), news, 4, **options)
    with pytest.raises(InputError, match="no fake news"):
        choose_wary(ternary_race, Network.complete(8), None, 1)


def test_text_reports_when_wariness_raises_the_flip_rate(race, news):
    opponents = Network.complete(7, opponents=1.0)
    assert "worse than doing nothing" in str(
        choose_wary(race, opponents, news, 3, effort=0.01, **RUN_OPTIONS)
    )


def test_notes_report_that_identical_agents_make_the_network_irrelevant(race, news):
    triad, options = Network.triad("G2"), {"steps": 8, "replicas": 20, "seed": 1}
    assert "agreement is unstable" in str(choose_wary(race, triad, news, 1, effort=0.01, **options))
    assert "agreement is unstable" in campaign(race, triad, news, **options).attrs["notes"]
    assert not campaign(race, triad, news, category=[1, 1, 3], **options).attrs["notes"]
    among_allies = campaign(race, Network.complete(3), news, **options).attrs["notes"]
    assert "network has no effect" in among_allies and "unstable" not in among_allies
