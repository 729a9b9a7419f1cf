"""The numbers that docs/elections.md and docs/electorate.md quote are recomputed and found in their text."""

import re

import numpy as np
import pandas as pd
import pytest

import doxa
from doxa import election

BELIEF_ROWS = {
    "knows the law": "knows the law",
    "strength unknown": "is unsure of the strength (0, ½, 1 or 2 times the true one)",
    "decay unknown": "is unsure of the decay (½, 1 or 2 times)",
    "direction unknown": "is unsure of the direction",
    "all three unknown": "is unsure of all three",
    "believes half the strength": "believes half the strength",
    "believes twice the strength": "believes twice the strength",
    "believes twice the decay": "believes twice the decay",
    "believes the wrong direction": "believes the wrong direction",
}


def test_closed_form_examples(read_manual, make_binary, make_news):
    manual, race = read_manual("elections"), make_binary(0.495, 0.3)
    with_item = race.win_probability(make_news(times=[0.75]))["Yes"]
    flips = race.flip_probability(make_news(frequency=4))
    assert f"race.win_probability() # Yes {race.win_probability()['Yes']:.1%}" in manual
    assert f"race.win_probability(item) # Yes {with_item:.1%}" in manual
    assert f"race.flip_probability(stream) # {flips.probability:.1%}, exact" in manual


@pytest.mark.slow
def test_value_of_wariness_table(read_manual, make_binary, make_news):
    weak, strong = (
        election.wary_advantage(
            make_binary(0.5, rate), make_news(strength=strength, frequency=4), replicas=2000, steps=32, seed=1
        )
        for rate, strength in ((0.3, 1.5), (1.5, 6))
    )
    manual = read_manual("elections").replace("\N{MINUS SIGN}", "-")
    for name, label in BELIEF_ROWS.items():
        assert f"| {label} | {weak['kept'][name]:.0%} | {strong['kept'][name]:.0%} |" in manual
    half_width = max((table["high"] - table["kept"]).max() for table in (weak, strong))
    assert f"reach up to {100 * half_width:.0f} points either way" in manual


@pytest.mark.slow
def test_filter_accuracy_table(read_manual, make_binary, make_news):
    pattern = r"\| ([\d.]+), ([\d.]+), (\d+), (\d+)[^|]* \| (\S+) \| (\S+) \| (\S+) \| (\S+) \|"
    rows = np.array(re.findall(pattern, read_manual("elections")), float)
    assert len(rows) == 4
    for rate, strength, decay, frequency, *pairs in rows:
        race, news = make_binary(0.5, rate), make_news("Yes", strength, decay, frequency=frequency)
        *results, reference = (
            race.simulate(news, replicas=40, seed=1, categories="wary", tolerance=tolerance)["share"].values
            for tolerance in (*pairs[::2], pairs[2] / 8)
        )
        errors = [float(f"{np.sqrt(np.mean((shares - reference) ** 2)):.0e}") for shares in results]
        assert errors == pairs[1::2]
        assert np.less(errors, pairs[::2]).all()


def test_paper_electorate_table(read_manual, cli):
    output = cli("electorate", "--seed", 1).out
    rows = re.findall(r"^(\w+) +A +(\S+ \(.*?\)) +([\d.]+)%", output, re.MULTILINE)
    assert [row[0] for row in rows] == ["unaware", "wary", "informed"]
    for category, share, wins in rows:
        assert f"| {category} | {share} | {float(wins):.0f}% |" in read_manual("electorate")


def test_anes_figures(read_manual, data):
    path, manual = data / "other/anes96.csv", read_manual("electorate")
    electorate = doxa.Electorate.from_survey(path, {"selfLR": 4}, {"Clinton": [3], "Dole": [5]})
    votes, split = np.divide(electorate.count([[3], [5]]), electorate.voters)
    declared = (pd.read_csv(path, sep="\t")["'vote'"] == 0).mean()
    assert f"The {electorate.voters} respondents" in manual
    assert f"{split.sum():.0%} are tied, and Clinton gets {votes[0] + split[0]:.0%} of the vote" in manual
    assert f"where {declared:.0%} said" in manual
