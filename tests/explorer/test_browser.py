"""The explorer in Chromium."""

import re

import matplotlib.image
import numpy as np
import pandas as pd
import pytest

import doxa

from .driver import FIGURES, PHONE

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="window.attacked=1">$$x$$'
EDGES = "source,target,weight\nAnn,Bo,1\nBo,Ann,-1\nBo,Cy,2\nCy,Bo,1\nCy,time,1\ntime,Ann,1\n"
INTERVAL = re.compile(r"([\d.]+)% \(([\d.]+)% to ([\d.]+)%\)")


@pytest.fixture
def write_file(tmp_path, monkeypatch):
    """Write a file into the working directory, where the page's script looks for it."""
    monkeypatch.chdir(tmp_path)

    def write_text(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write_text


def assert_reproduced(tab, run_script):
    variables, printed = run_script(tab.get_text("code"))
    shown = {f"{label}: {value}" for label, value in tab.get_facts().items()}
    assert shown
    assert shown <= set(printed)
    return variables


def assert_has_figure(tab):
    image = matplotlib.image.imread(tab.download_file("figure"), "png")[..., :3]
    quarters = [part for half in np.array_split(image, 2) for part in np.array_split(half, 2, axis=1)]
    assert all((np.ptp(part, axis=2) > 0.2).mean() > 0.002 for part in quarters)


def assert_markup_is_text(tab, pixel):
    tab.page.mouse.move(0, 0)
    tab.page.mouse.move(*pixel)
    tab.page.locator(".bk-tooltip-row-value", has_text=MARKUP).first.wait_for()
    assert tab.page.locator("img").count() == 0
    assert tab.page.evaluate("window.attacked") is None


def list_partisans(tab):
    return {row[0] for row in tab.get_rows("Partisans")}


def parse_interval(text):
    return tuple(map(float, INTERVAL.fullmatch(text).groups()))


def test_sliders_downloads_and_playback(open_tab, run_script):
    tab = open_tab()
    assert "partisans do not win" in tab.get_text("headline")
    tab.select_option("preset", "False consensus")
    assert "the partisans win" in tab.get_text("headline")
    tab.enter_value("learning_rate", "0.15")
    assert "never settle" in tab.get_text("headline")
    assert tab.get_query() == "?preset=false_consensus&learning_rate=0.15"
    variables = assert_reproduced(tab, run_script)
    assert tab.get_column("phase", "y") == pytest.approx([variables["verdict"].lambda_p])
    saved = pd.read_csv(tab.download_file("data"), index_col="time")
    np.testing.assert_allclose(saved, variables["paths"], rtol=1e-12)
    assert_has_figure(tab)
    tab.page.click("#copy")
    tab.page.get_by_text("Copied").wait_for()
    assert tab.page.evaluate("navigator.clipboard.readText()") == tab.get_text("code")

    tab.page.fill("#scrub", "7")
    assert tab.get_text("step") == "Step 35"
    np.testing.assert_allclose(tab.get_column("agents", "belief"), variables["paths"].loc[35], atol=1e-6)
    click_twice = "(button) => [1, 2].map(() => (button.click(), button.textContent))"
    assert tab.page.locator("#play").evaluate(click_twice) == ["Pause", "Play"]
    tab.page.click("#play")
    tab.page.wait_for_function("document.getElementById('scrub').value > 10")


def test_a_reload_keeps_a_change_that_the_address_does_not_show_yet(open_tab):
    tab = open_tab("?agents=20")
    with tab.page.expect_navigation(wait_until="load"):
        tab.page.evaluate(
            "() => { for (const agents of ['21', '22']) doxa.state.setValues({agents}); location.reload(); }"
        )
    tab.wait_until_idle("performance.getEntriesByType('navigation')[0].type === 'reload'")
    assert tab.page.evaluate("doxa.state.getValue('agents')") == "22"


def test_selections_survive_sliders_seeds_and_navigation_and_can_be_undone(open_tab):
    tab = open_tab("?agents=20&click=partisan")
    camp = list_partisans(tab)
    first, second = sorted({str(label) for label in range(20)} - camp)[:2]
    for pixel in [tab.locate_agents(label) for label in (first, second)]:
        tab.page.mouse.click(*pixel)  # so quickly that Bokeh may report a double click
    tab.wait_until_idle("doxa.state.getItems('make_partisan').length === 2")
    assert list_partisans(tab) == camp | {first, second}
    tab.select_option("click", "Flips an edge")
    tab.click_agents(*(tab.get_column("ends", end)[0] for end in ("listener", "speaker")))
    flipped = tab.get_rows("Flipped edges")
    assert [row[1] for row in flipped] == ["opponent"]
    tab.enter_value("partisan_share", "0.5")
    tab.press_key("seed")
    assert list_partisans(tab) > {first, second}
    assert tab.get_rows("Flipped edges") == flipped

    query, facts = tab.get_query(), tab.get_facts()
    tab.click_button("Network", role="link")
    tab.open_view("Polls")
    tab.open_view("Network")
    assert (tab.get_query(), tab.get_facts()) == (query, facts)
    tab.click_button("Reset")
    tab.page.keyboard.press("Control+z")
    tab.wait_until_idle()
    assert (tab.get_query(), tab.get_facts()) == (query, facts)
    tab.click_button("Undo")
    assert tab.get_control("seed").input_value() == "1"
    tab.click_button("Redo")

    tab.click_button("Python")
    tab.enter_value("learning_rate", "0.1")
    tab.page.go_back()
    tab.page.wait_for_function("document.title.startsWith('Polls')")
    tab.page.go_forward()
    tab.page.wait_for_function("document.title.startsWith('Network')")
    tab.wait_until_idle()
    assert tab.get_query() == f"{query}&learning_rate=0.1"
    assert tab.get_control("learning_rate").input_value() == "0.1"


def test_an_upload_keeps_its_selections_and_its_address_names_it(open_tab, url, write_file, run_script):
    path = write_file("it's mine.csv", EDGES)
    tab = open_tab()
    tab.upload_file(path)
    assert list_partisans(tab) == set()
    tab.search_agents("cy")
    tab.click_button("Make partisan: Cy")
    tab.select_option("click", "Flips an edge")

    def count_arcs():  # each is drawn as a line and two barbs
        return [len(tab.get_column(source, "x0")) // 3 for source in ("allies", "opponents")]

    assert count_arcs() == [5, 1]
    tab.click_agents("Bo", "Cy")
    assert count_arcs() == [3, 3]
    tab.click_agents("Bo", "Cy")
    assert count_arcs() == [5, 1]
    tab.select_option("direction", "a influences b")
    tab.open_view("Polls")
    tab.page.go_back()
    tab.page.wait_for_function("document.title.startsWith('Network')")
    tab.wait_until_idle()
    assert list_partisans(tab) == {"Cy"}
    assert_reproduced(tab, run_script)
    assert tab.download_file("data").read_text().startswith("time,Ann,Bo,Cy,time\n")

    shared = open_tab(tab.get_query())
    assert re.search(r"names it's mine.csv \(hash \w{12}\)", shared.get_text("error"))
    shared.upload_file(write_file("other.csv", EDGES + "Dee,Cy,1\n"))
    assert "The address is for it's mine.csv" in shared.get_text("upload-error")
    assert shared.get_query() == tab.get_query()
    shared.upload_file(path)
    assert shared.get_facts() == tab.get_facts()
    shared.upload_file(write_file("corrected.csv", EDGES + "Dee,Cy,1\n"))
    assert list_partisans(shared) == {"Cy"}
    assert "Dee" in shared.get_column("agents", "label")


def test_a_file_chosen_while_the_page_connects_is_used(open_tab, url, write_file):
    tab, held = open_tab(None), []
    tab.page.route_web_socket(re.compile("/ws"), held.append)
    tab.page.goto(url)
    tab.page.set_input_files("#upload", write_file("early.csv", EDGES))
    tab.page.wait_for_function("location.search.includes('early.csv')")
    assert not tab.page.evaluate("doxa.isConnected")
    tab.page.route_web_socket(re.compile("/ws"), lambda socket: socket.connect_to_server())
    tab.page.reload()
    tab.wait_until_idle()
    assert tab.get_column("agents", "label") == ["Ann", "Bo", "Cy", "time"]


def test_errors_come_with_their_fields_and_disable_downloads(open_tab, write_file, cli, tmp_path):
    tab = open_tab("?learning_rate=7&partisan_shar=0.2")
    assert "“Peer pressure” must be a number from 0 to 0.5" in tab.get_text("error")
    assert "Did you mean 'partisan_share'?" in tab.get_text("warnings")
    tab.enter_value("learning_rate", "0.2", "error")
    assert not tab.page.is_visible("#error")

    with (tmp_path / "huge.csv").open("wb") as sparse_file:
        sparse_file.truncate(1_000_000_001)
    tab.upload_file(tmp_path / "huge.csv")
    assert f"Error: {tab.get_text('upload-error')}\n" == cli("inspect", "huge.csv").err
    tab.upload_file(write_file("two.csv", "source,target,sign\na,b,1\nb,c,2\nc,d,1\n"))
    assert "“Opponent values”" in tab.get_text("error")
    assert tab.page.is_disabled("#save-data") and tab.page.is_disabled("#save-figure")
    tab.enter_value("opponent_value", "2", "error")
    assert "1 opponent" in tab.get_text("notes")

    tab.click_button("Reset")
    edges = pd.DataFrame({"source": [MARKUP, "Bo", "=1+1"], "target": ["Bo", "=1+1", "Cy"], "rating": 1})
    tab.upload_file(write_file("markup.csv", edges.to_csv(index=False)))
    tab.click_agents(MARKUP)
    assert f"Agent {MARKUP} at the end" in tab.get_facts()
    assert_markup_is_text(tab, tab.locate_agents(MARKUP))
    assert "'=1+1" in pd.read_csv(tab.download_file("data")).columns


def test_a_short_run_counts_unsettled_agents_separately(open_tab):
    tab = open_tab("?preset=wrong_first&steps=400")
    facts = tab.get_facts()
    assert (
        sum(int(facts[label]) for label in ("Settled and right", "Settled and wrong", "Not settled")) == 100
    )
    assert not any("settle by step" in label for label in facts)
    assert f"too short to say who settles first: {facts['Not settled']} of 100" in tab.get_text("findings")


def test_placement_defence_and_recovery(open_tab, run_script):
    tab = open_tab("?agents=20&partisan_share=0&learning_rate=0.5&steps=2000")
    tab.enter_value("place", "5")
    network = doxa.Network.barabasi_albert(20, 3, seed=1)
    expected = doxa.worst_placement(doxa.Society(network, 0.5), 5, bias=0.4, seed=1)
    assert len(tab.get_column("rings", "x")) == 5
    tab.click_button("Make them partisans")
    assert list_partisans(tab) == set(map(str, expected.agents))
    assert "the partisans win" in tab.get_text("headline")
    tab.select_option("defence", "Fewest edges to cut")
    assert "cutting" in tab.get_text("findings")
    tab.select_option("defence", "Fewest partisans to remove")
    tab.click_button("Apply it during the run")
    variables = assert_reproduced(tab, run_script)
    assert variables["paths"].columns[variables["paths"].iloc[-1].isna()].tolist() == sorted(
        variables["defence"].targets
    )
    assert "intervention at step 300" in tab.get_text("headline")


def test_a_long_run_shows_progress_and_is_cancelled_by_a_new_setting(open_tab):
    tab = open_tab("?steps=10000")
    tab.get_control("agents").press("End")
    tab.page.wait_for_function("doxa.reply.progress > 0 && !document.getElementById('working').hidden")
    tab.press_key("steps", "Home")
    assert "summarised" in tab.get_text("notes")
    assert sum(tab.get_column("votes", "top")) == pytest.approx(1)


def test_real_networks_are_drawn_and_searched(open_tab, data):
    tab = open_tab("?steps=100&allies=true")
    tab.upload_file(data / "networks" / "H115.csv")
    tab.search_agents("[R-")
    tab.click_button("Make all 248 partisans")
    assert tab.get_column("agents", "role").count("partisan") == 248
    tab.page.reload()
    tab.wait_until_idle()
    assert len(tab.get_column("allies", "x0")) == 10_053
    tab.upload_file(data / "networks" / "soc-sign-bitcoinalpha.csv")
    assert len(tab.get_column("agents", "x")) == 3783
    assert "not in this network" in tab.get_text("warnings")


def test_election_figures_have_intervals_and_one_story_can_be_placed(open_tab, run_script):
    tab = open_tab("election?rate=0.05&strength=5&decay=2&frequency=10&network=G1")
    _, low, high = parse_interval(tab.get_facts()["Yes wins, wary voters"])
    assert low < 19.9 < high  # the value at a tolerance of 1e-4
    assert "1 of 3 agents is wary" in tab.get_text("notes")
    assert tab.page.get_by_label("Average number of stories").is_visible()

    tab.enter_value("strength", "0")
    assert "Worst time for one story" not in tab.get_facts()
    assert tab.get_column("worst", "x") == []
    get_range = "[getModel('timing').y_range.start, getModel('timing').y_range.end]"
    tab.enter_value("support", "0.7")  # a certain win, at which the axis still needs distinct ticks
    assert tab.page.evaluate(get_range) == pytest.approx([0.96, 1], abs=0.002)
    tab.select_option("preset", "A close referendum")
    start, end = tab.page.evaluate(get_range)
    tab.click_pixel(tab.locate_point("timing", 0.5, (start + end) / 2))
    assert tab.get_column("releases", "x") == [0.5]
    news = doxa.FakeNews("Yes", 1.5, decay=4.0, times=[0.5])
    expected = doxa.Race({"Yes": 0.495, "No": 0.505}, 0.3).win_probability(news)["Yes"]
    assert tab.get_facts()["Yes wins, unaware voters"] == f"{expected:.1%}"
    saved = pd.read_csv(tab.download_file("data"), index_col="time")
    np.testing.assert_allclose(saved, assert_reproduced(tab, run_script)["paths"], rtol=1e-12)
    assert_has_figure(tab)


def test_the_wary_are_those_most_listened_to_and_few_campaigns_give_a_wide_interval(
    open_tab, write_file, run_script
):
    follows = "source,target\n" + "".join(f"fan{fan},star{star}\n" for fan in range(18) for star in range(2))
    tab = open_tab("election?wary_share=0.1&direction=listens")
    tab.upload_file(write_file("follows.csv", follows))
    assert set(assert_reproduced(tab, run_script)["campaign"].keywords["category"]) == {"star0", "star1"}
    tab = open_tab("election?wary_share=0&agents=100000")
    facts = tab.get_facts()
    _, low, high = parse_interval(facts["Yes wins on the network"])
    assert low < float(facts["Yes wins, unaware voters"].rstrip("%")) < high


def test_a_corrected_poll_table_keeps_its_settings(open_tab, write_file, run_script):
    table = pd.read_csv(doxa.polls.EXAMPLE_POLLS).rename(columns={"Yes": MARKUP})
    tab = open_tab("polls")
    tab.upload_file(write_file("mine.csv", table.rename(columns={"pollster": "by"}).to_csv(index=False)))
    assert "Last day of fieldwork: end" in tab.get_text("error")
    tab.enter_value("election_day", "2030-10-01", "error")
    tab.page.get_by_text("Columns", exact=True).click()
    tab.select_option("pollster", "by")
    tab.enter_value("since", "2030-05-01")
    tab.enter_value("peak_days", "30")
    facts = tab.get_facts()
    assert_markup_is_text(
        tab, tab.locate_point("trend", *(tab.get_column("polls", axis)[0] for axis in "xy"))
    )

    tab.page.reload()
    tab.wait_until_idle()
    tab.upload_file(write_file("mine.csv", table.to_csv(index=False)))
    assert tab.get_facts() == facts
    assert "no column 'by'" in tab.get_text("warnings")
    variables = assert_reproduced(tab, run_script)
    assert "worst" not in str(variables["result"]).lower()
    saved = dict(list(pd.read_csv(tab.download_file("data")).groupby("kind")))
    np.testing.assert_allclose(saved["forecast"]["win_probability"], variables["forecast"].win_probability)
    np.testing.assert_allclose(saved["stress"]["win_probability"], variables["timing"])


def test_a_workbook_offers_its_sheets_and_twelve_parties_are_all_shown(open_tab, tmp_path):
    names, rng = [f"Party {letter}" for letter in "ABCDEFGHIJKL"], np.random.default_rng(1)
    polls = pd.DataFrame(rng.multinomial(2000, np.arange(14, 2, -1) / 102, 20) / 20, columns=names)
    polls.insert(0, "date", pd.date_range("2030-08-01", periods=20).strftime("%Y-%m-%d"))
    with pd.ExcelWriter(tmp_path / "two.xlsx") as workbook:
        polls.to_excel(workbook, sheet_name="North", index=False)
        polls.head(15).to_excel(workbook, sheet_name="South", index=False)
    tab = open_tab("polls?preset=file&election_day=2030-10-01")
    tab.upload_file(tmp_path / "two.xlsx")
    assert tab.get_control("sheet", "error").is_visible()
    tab.click_button("“Sheet” set to South")
    assert tab.get_facts()["Polls used"] == "15"
    rows = tab.get_rows("Final shares")
    assert sorted(row[0] for row in rows if re.fullmatch(r".+% to .+%", row[3])) == names
    assert len(set(tab.get_column("final", "colour"))) == 12
    tab.enter_value("candidates", "Party A, Party B")
    assert "Shares are of the votes for Party A, Party B only" in tab.get_text("headline")


def test_seats_and_coalitions(open_tab):
    tab = open_tab("polls?preset=parties")
    tab.enter_value("coalitions", "Blue+Green")
    forecast = doxa.forecast(doxa.polls.EXAMPLE_PARTY_POLLS, doxa.polls.EXAMPLE_ELECTION_DAY)
    expected = forecast.allocate_seats(
        600, threshold=0.05, coalitions=["Blue+Green"], seed=1
    ).coalitions.iloc[0]
    assert tab.get_rows("Coalitions")[0][2] == f"{expected['low']:.0f} to {expected['high']:.0f}"
    assert len(tab.get_rows("Seats")) == 6


def test_a_click_on_a_state_conditions_the_forecast(open_tab):
    tab = open_tab("polls?preset=states")
    forecast = doxa.forecast_races(doxa.polls.EXAMPLE_STATE_POLLS, "us-president", seed=1)
    tile = forecast.tiles.loc["PA"]
    for conditions in [{"PA": "Democrat"}, {"PA": "Republican"}, {}]:
        tab.click_pixel(tab.locate_point("map", tile["x"] + 0.5, -tile["y"] - 0.5))
        expected = forecast.condition_on(conditions).total_distribution
        np.testing.assert_allclose(tab.get_column("totals", "top"), expected)
    tab.page.get_by_role("button", name="Republican: Michigan").press("Enter")
    tab.wait_until_idle()
    assert tab.get_text("headline").startswith("Given a win for Republican in Michigan.")


@pytest.mark.parametrize("path", ["", "election", "polls?preset=parties", "polls?preset=states"])
def test_a_phone_shows_everything_and_every_control_has_a_name(open_tab, path):
    tab = open_tab(path, PHONE)
    overflowing = """(elements) => elements
        .filter((each) => each.scrollWidth > each.clientWidth + 1)
        .map((each) => each.outerHTML.slice(0, 80))"""
    assert tab.page.locator("html, h1, h2, .scroller, figure").evaluate_all(overflowing) == []
    assert tab.page.locator("#start .button").bounding_box()["y"] < PHONE["height"] / 2
    assert tab.page.evaluate(
        f"{FIGURES}.every((view) => view.model.below[0].major_label_policy.min_distance)"
    )
    explanations = tab.page.locator("#facts div", has_text=re.compile("grip|doubt", re.I)).locator(".help")
    assert all(explanations.all_text_contents())
    tab.page.click("#toggle-settings")
    controls = re.findall(
        r"- (?:slider|combobox|textbox|checkbox|button|searchbox)(.?.?)", tab.page.aria_snapshot()
    )
    assert len(controls) > 10
    assert set(controls) == {' "'}
