import json

import pandas as pd
import pytest

import doxa
from doxa.plot.stability import lambda_p_histogram, phase_diagram
from doxa.plot.style import create_figure

CAPTURED = ["barabasi-albert:40,3", "--grid=0.4,0.6", "--partisan-bias=0.4", "--partisans=16", "--seed=1"]


def test_a_sentence_comes_first_and_then_the_numbers(cli):
    outcome = cli("stability", "complete:100", "--partisans", 69)
    assert outcome.out.startswith("In this model, the partisans do not win")
    assert "0.69697" in outcome.out
    assert "The most exposed agent" in outcome.out


def test_all_analyses_with_json_csv_and_figure_output(cli, tmp_path):
    extras = ["--place=2", "--takeover", "--capture-by=100", "--learning-rate=0.4", "--json"]
    outcome = cli("stability", *CAPTURED, *extras, "--plot", tmp_path / "a.png", "--out", tmp_path / "a.csv")
    facts = json.loads(outcome.out)
    network = doxa.Network.barabasi_albert(40, 3, seed=1)
    society = doxa.Society(network, 0.4, grid=[0.4, 0.6], partisans=dict.fromkeys(facts["partisans"], 0.4))
    assert facts["regime"] == "false_consensus"
    assert facts["growth_rate"] == doxa.stability(society, doxa.Coin(0.6)).growth_rate
    assert len(facts["placement"]["agents"]) == 2
    assert facts["takeover"]["agents"] == []
    assert facts["defence_cut"]["after"]["growth_rate"] >= 0
    assert facts["capture"]["chance"]["low"] < facts["capture"]["chance"]["high"]
    assert len(pd.read_csv(tmp_path / "a.csv")) == 24
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_signed_file(cli, tmp_path):
    (tmp_path / "ties.csv").write_text("source,target,sign\nann,bo,1\nann,cy,1\nbo,cy,-1\n")
    outcome = cli("stability", tmp_path / "ties.csv", "--partisan", "bo", "--seed", 1)
    assert "1 will learn the truth" in outcome.out and "1 will never settle" in outcome.out
    assert "Agents who never settle: 'ann'." in outcome.out
    assert "Harm is" in outcome.out


def test_an_inapplicable_analysis_is_skipped(cli):
    outcome = cli("stability", "complete:2", "--partisans", 1)
    assert outcome.code == 0
    assert "No exposure" in outcome.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--defend=cut"], "no false consensus to break"),
        (["--truth=2"], "from 0 to 1"),
        (["--effort=0"], "effort"),
        (["--plot=missing/a.png"], "missing"),
    ],
)
def test_bad_input(options, message, cli):
    outcome = cli("stability", "complete:10", "--partisans", 1, *options)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_the_phase_diagram_draws_the_threshold_and_the_society(build_two_state_society):
    result = doxa.stability(build_two_state_society(20, 0.3), doxa.Coin(0.6))
    curve, point = phase_diagram(result, ax=create_figure().subplots()).lines
    assert curve.get_xydata().prod(axis=1) == pytest.approx(0.0778920885)
    assert point.get_xydata().tolist() == [[0.3, result.lambda_p]]


def test_histogram_labels_stay_text():
    ax = lambda_p_histogram({"$1 or $2": [0.1, 0.2], "_b": [0.3, 0.2]}, ax=create_figure().subplots())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [r"\$1 or \$2", " _b"]
