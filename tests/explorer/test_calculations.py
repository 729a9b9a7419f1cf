"""The views' calculations and addresses, without a browser."""

import hashlib
import inspect
import json
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

pytest.importorskip("panel", reason="the explorer needs the explore extra")

import doxa
from doxa.explorer.election_view import ElectionView
from doxa.explorer.network_view import NetworkView
from doxa.explorer.page import format_data
from doxa.explorer.poll_view import PollView
from doxa.explorer.script import Script, wrap_builtin
from doxa.explorer.state import State

VIEWS = {view_class: view_class() for view_class in (NetworkView, ElectionView, PollView)}


def compute_reply(view_class, upload=None, **settings):
    """Return the last reply to an address, after drawing and serialising each."""
    view, uploads = VIEWS[view_class], {}
    if upload is not None:
        digest = hashlib.sha256(upload.encode()).hexdigest()[:12]
        uploads[digest] = upload.encode()
        settings = {"preset": "file", view.upload_field: f"mine.csv@{digest}"} | settings
    for reply in view.compute_replies(urlencode(settings, doseq=True), uploads):
        if result := reply.result:
            json.dumps(
                [view.draw_plots(result.plot_data), view.search_items("1"), result.tables, result.findings]
            )
    return reply


def get_facts(reply):
    assert reply.error is None, reply.error
    return {fact.label: fact.value for fact in reply.script.facts}


def assert_script_prints_facts(reply, run_script):
    variables, printed = run_script(str(reply.script))
    assert {f"{label}: {value}" for label, value in get_facts(reply).items()} <= set(printed)
    return variables


@pytest.mark.parametrize(
    ("preset", "regime"),
    [
        ("turbulence", "turbulent"),
        ("false_consensus", "false_consensus"),
        ("dueling", "dueling"),
        ("triad", "no_stationary_state"),
    ],
)
def test_presets_show_what_they_are_named_for(preset, regime, run_script):
    variables = assert_script_prints_facts(compute_reply(NetworkView, preset=preset), run_script)
    assert variables["verdict"].regime == regime


def test_the_wrong_conclusion_comes_first(run_script):
    facts = get_facts(reply := compute_reply(NetworkView, preset="wrong_first"))
    assert_script_prints_facts(reply, run_script)
    assert int(facts["Half of the wrong settle by step"]) < int(facts["Half of the right settle by step"])
    assert int(facts["Settled and right"]) + int(facts["Settled and wrong"]) == 100


def test_the_network_view_matches_the_public_functions():
    paths = compute_reply(NetworkView, agents=20, seed=4, partisan_share=0.15, steps=100).result.data
    network = doxa.Network.barabasi_albert(20, 3, seed=4)
    society = doxa.Society(network, partisans=doxa.choose_partisans(network, 0.4, count=3, seed=4))
    run = doxa.simulate(society, doxa.Coin(0.6), 100, seed=4, record="paths")
    np.testing.assert_array_equal(paths, run["path"].sel(replica=0))


@pytest.mark.parametrize("network", list(NetworkView.get_fields()["network"].options)[:-1])
def test_the_script_gives_the_numbers_on_every_kind_of_network(network, run_script):
    selections = {"make_partisan": [2, 999], "flip_edges": ['["1","2"]', "[["], "follow": 1}
    sizes = {"agents": 10, "ties_each": 8, "steps": 100, "rival_share": 0.2}
    reply = compute_reply(NetworkView, network=network, **sizes, **selections)
    assert assert_script_prints_facts(reply, run_script)["paths"].equals(reply.result.data)
    assert "'999'" in reply.state.warnings[0].text


def test_a_selection_changes_exactly_one_agent():
    def get_camps(**selections):
        society = compute_reply(NetworkView, preset="dueling", **selections).result.plot_data.society
        return {label: society.grid[row.argmax()] for label, row in society.partisans.items()}

    before = get_camps()
    partisan, rival = (next(label for label in before if before[label] == bias) for bias in (0.3, 0.9))
    other = next(label for label in range(100) if label not in before)
    expected = {label: bias for label, bias in before.items() if label not in (partisan, rival)}
    assert get_camps(make_partisan=other, make_persuadable=[partisan, rival]) == expected | {other: 0.3}


def test_labels_that_look_like_numbers_or_columns_stay_distinct():
    upload = "source,target,weight\n007,time,2\ntime,007,1\ntime,7,-1\n"
    result = compute_reply(NetworkView, upload, flip_edges='["time","007"]', make_partisan="7").result
    assert result.plot_data.society.network.to_pandas()["weight"].tolist() == [-2, -1, -1]
    assert list(result.plot_data.society.partisans) == ["7"]
    assert format_data(result.data).startswith("time,007,time,7\n0,")


@pytest.mark.parametrize(
    "settings",
    [
        {"partisan_share": 0},
        {"partisan_share": 0.5, "rival_share": 0.5},
        {"learning_rate": 0},
        {"partisan_bias": 0.6},
        {"network": "complete", "agents": 2000, "steps": 100, "follow": 3},
    ],
)
def test_extreme_settings_get_a_result(settings):
    assert compute_reply(NetworkView, **settings).result.headline.startswith(("In this model", "Every agent"))


@pytest.mark.parametrize("intervention", ["remove_partisans", "free_partisans"])
def test_an_intervention_reports_the_recovery(intervention, run_script):
    reply = compute_reply(NetworkView, preset="recovery", agents=20, intervention=intervention, steps=2000)
    society = assert_script_prints_facts(reply, run_script)["society"]
    changes = {300: getattr(society, intervention)()}
    run = doxa.simulate(society, doxa.Coin(0.6), 2000, changes=changes, record="recovery", seed=1)
    assert get_facts(reply)["All recover within"] == f"{run['recovery_time'].item():,.0f}"


def test_groups_without_edges_learn_their_own_outlets(run_script):
    upload = (
        'graph [ node [ id 1 side "l" ] node [ id 2 side "l" ] node [ id 3 side "r" ] node [ id 4 side "r" ]'
    )
    upload += " edge [ source 1 target 2 ] edge [ source 3 target 4 ] ]"
    assert compute_reply(NetworkView, upload, outlet_by="side").error.fields == ["outlet"]
    facts = get_facts(compute_reply(NetworkView, upload, outlet_by="side", outlet="l=0.2, r=0.9", steps=5000))
    assert (facts["side = l"], facts["side = r"]) == ("0.200", "0.900")
    assert_script_prints_facts(compute_reply(NetworkView, preset="outlets", agents=10), run_script)


def test_the_first_campaign_is_decided_by_fake_news_unless_voters_are_wary(run_script):
    final = (reply := compute_reply(ElectionView)).result.data.iloc[-1]
    assert final["unaware"] > 0.5 > max(final["wary"], final["informed"])
    assert_script_prints_facts(reply, run_script)


@pytest.mark.parametrize("preset", ["close", "single"])
@pytest.mark.parametrize(("wary_share", "category"), [(0, "unaware"), (1, "wary")])
def test_the_network_receives_the_same_campaign(preset, wary_share, category):
    paths = compute_reply(ElectionView, preset=preset, wary_share=wary_share, agents=10).result.data
    np.testing.assert_allclose(paths["network"], paths[category], atol=1e-9)


def test_unreadable_polls_still_offer_their_headings():
    reply = compute_reply(PollView, "when,A,B\nsoon,50,50\n")
    assert "Cannot tell which column dates the polls" in reply.error.text
    assert [value for value, _ in reply.state.options["date"]][2:] == ["when", "A", "B"]
    assert set(reply.error.fields) & {"date", "end"}


def test_each_reading_of_an_ambiguous_file_is_one_action():
    upload = "0,10,11\n1,11,12\n2,12,13\n3,13,10\n4,10,12\n5,14,11\n6,15,14\n"
    actions = compute_reply(NetworkView, upload).error.actions
    assert actions[0].arguments == [{"source_column": "2", "target_column": "3"}]
    for action in actions:
        assert compute_reply(NetworkView, upload, **action.arguments[0]).error is None


def test_poll_settings_reach_the_forecast():
    settings = {"where": "pollster=Synthetic Cedar", "as_of": "2030-06-01", "candidates": "No, Yes"}
    result = compute_reply(PollView, **settings).result.plot_data.result
    options = {"where": {"pollster": "Synthetic Cedar"}, "as_of": "2030-06-01", "candidates": ["No", "Yes"]}
    expected = doxa.forecast(doxa.polls.EXAMPLE_POLLS, "2030-10-01", **options)
    pd.testing.assert_frame_equal(result.candidates, expected.candidates)


def test_a_runoff_has_its_tables(run_script):
    reply = compute_reply(PollView, preset="parties", seats="", runoff="true", simulations=1000)
    assert_script_prints_facts(reply, run_script)
    assert [table.title for table in reply.result.tables] == ["Final shares", "Two rounds", "Run-offs"]


@pytest.mark.parametrize(
    ("view_class", "reader"),
    [(NetworkView, doxa.read_network), (ElectionView, doxa.read_network), (PollView, doxa.read_polls)],
)
def test_every_option_of_a_reader_has_a_field(view_class, reader):
    _, *keywords = inspect.signature(reader).parameters
    assert set(keywords) <= {name.removesuffix("_column") for name in view_class.create_form().options}


def test_an_address_cannot_name_a_file_on_disk():
    path = str(Path(doxa.polls.EXAMPLE_POLLS))
    assert compute_reply(PollView, polls=path).error.fields == ["polls"]
    assert "Upload that file" in compute_reply(PollView, polls=f"{path}@{'0' * 12}").error.text


@pytest.mark.parametrize("view_class", VIEWS)
def test_any_address_is_parsed_or_has_an_error_for_its_field(view_class):
    fields = view_class.get_fields()
    texts = st.text(max_size=8) | st.sampled_from(["0.5", "2", "nan", "1e999", "100", "a=1", "file", "²"])

    @given(st.dictionaries(st.sampled_from(list(fields)), texts, max_size=5))
    def check_query(query):
        state = State(view_class, urlencode(query))
        assert vars(state.settings).keys() == fields.keys()
        assert all(error.parameter == name and name in query for name, error in state.errors.items())

    check_query()


@given(st.text())
def test_any_label_stays_a_string_in_the_script(label):
    script, variables = Script({}), {}
    script.assign("result", wrap_builtin(dict)({label: 1}, long="{}" * 50) | {"{}": 2})
    exec(str(script), variables)
    assert variables["result"] == {label: 1, "long": "{}" * 50, "{}": 2}


def test_a_line_is_rerun_only_if_an_input_changed():
    cache, calls = {}, []

    def double_number(number):
        calls.append(number)
        return 2 * number

    for first in 1, 1, 5:
        script = Script(cache)
        last = script.assign(
            "b", wrap_builtin(double_number)(script.assign("a", wrap_builtin(double_number)(first)))
        )
    assert (calls, script.evaluate(last)) == ([1, 2, 5, 10], 20)
