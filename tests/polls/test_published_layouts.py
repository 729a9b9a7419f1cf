"""The kinds of layout that published poll tables have. All figures are synthetic."""

import io
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from doxa import InputError, forecast, read_polls
from doxa.polls import describe_polls
from doxa.polls.selection.pipeline import WINDOW, select_polls

DAY = pd.Timestamp("2030-06-01")


def build_polls(count=12, seed=0, **levels):
    """Return polls every five days to 2030-05-26, with noise on each level. A level may be a list."""
    rng = np.random.default_rng(seed)
    dates = pd.date_range(end="2030-05-26", periods=count, freq="5D").strftime("%Y-%m-%d")
    table = pd.DataFrame({"date": dates, "pollster": np.resize(["Oak", "Ash", "Elm"], count), "n": 1000})
    for name, level in levels.items():
        values = np.array(level, float) * np.ones(count)
        table[name] = (values + (values > 2) * rng.uniform(-0.7, 0.7, count)).round(1)
    return table


def open_text(table, name="polls.csv"):
    file = io.BytesIO((table if isinstance(table, str) else table.to_csv(index=False)).encode())
    file.name = name
    return file


def select(table, candidates=None, where=None, **options):
    polls = read_polls(open_text(table), election_day=DAY, **options)
    return select_polls(polls, DAY, DAY - WINDOW, DAY, candidates, where or {})


def get_means(table, **options):
    return (100 * select(table, **options).shares.mean()).round().to_dict()


def melt_polls(table, candidate="party", share="share"):
    return table.melt(["date", "pollster", "n"], var_name=candidate, value_name=share).sort_values("date")


def test_shares_are_of_all_valid_votes_and_others_cannot_win():
    table = build_polls(Red=24, Blue=20, Tiny=3.6, Others=32.4, Undecided=20)
    result = forecast(table, DAY)
    expected = {"Red": 0.3, "Blue": 0.25, "Tiny": 0.045, "Others": 0.405}
    assert result.share.to_dict() == pytest.approx(expected, abs=0.006)
    assert (result.win_probability["Others"], result.win_probability.sum()) == (0, pytest.approx(1))
    assert result.stress_test().swing == pytest.approx(0.05, abs=0.01)
    assert result.history(2).columns.tolist() == ["Red", "Blue", "Tiny"]
    assert "Shares are of all valid votes" in str(result)
    named = forecast(table, DAY, candidates="Red,Blue")
    assert named.share["Red"] == pytest.approx(24 / 44, abs=0.006)
    assert named.facts()["shares_of"] == "the votes for Red, Blue only"


def test_remainder_is_others_beside_three_and_undecided_beside_two():
    three, two = select(build_polls(Red=40, Blue=30, Green=20)), select(build_polls(Red=45, Blue=40))
    assert three.shares["Others"].mean() == pytest.approx(0.1, abs=0.005)
    assert "counts as Others" in " ".join(three.notes)
    assert two.shares.columns.tolist() == ["Red", "Blue"]
    assert "counts as undecided" in " ".join(two.notes)


def test_undecided_beside_shares_of_decided_voters():
    assert get_means(build_polls(M=40, S=35, V=21, Uncertain=15)) == {"M": 40, "S": 35, "V": 21, "Others": 4}


def test_rarely_polled_candidate_is_part_of_others():
    table = build_polls(Red=50, Blue=40, Gold=[4] + [np.nan] * 11, Other=[6] + [10] * 11)
    assert get_means(table) == {"Red": 50, "Blue": 40, "Others": 10}


def test_bound_and_zero_are_observations():
    table = build_polls(3, Red=50, Blue=49).assign(Tiny=["<1%", "0", "1%"])
    assert select(table).shares["Tiny"].tolist() == [0.005, 0, 0.01]


@pytest.mark.parametrize("result_heading", ["vote_share", "value", "outcome"])
@pytest.mark.parametrize("poll_heading", ["poll_share", "measured"])
def test_constant_result_column_is_not_the_polls(result_heading, poll_heading):
    table = melt_polls(build_polls(Red=30, Blue=45, Green=25), share=poll_heading)
    table.insert(4, result_heading, table["party"].map({"Red": 41, "Blue": 36, "Green": 23}))
    assert get_means(table) == {"Red": 30, "Blue": 45, "Green": 25}


def test_two_plausible_share_columns_are_a_question():
    table = melt_polls(build_polls(Red=50, Blue=45)).assign(support=lambda rows: rows["share"] + 1)
    with pytest.raises(InputError, match=r"columns={'share': 'share'}; columns={'share': 'support'}"):
        select(table)


def test_long_table_is_found_from_its_values():
    table = melt_polls(build_polls(Red=50, Blue=45), "bogstav", "tal")
    assert read_polls(table).columns.items() >= {"candidate": "bogstav", "share": "tal"}.items()


EXTRA_COLUMNS = {
    "fraction of two": lambda table: (table["Red"] / (table["Red"] + table["Blue"])).round(4),
    "percentage of two": lambda table: (100 * table["Red"] / (table["Red"] + table["Blue"])).round(1),
    "bloc": lambda table: table["Blue"] + table["Green"],
    "gap": lambda table: table["Red"] - table["Blue"],
    "result": lambda table: 43.5,
    "unrelated": lambda table: np.arange(len(table)) % 5 + 60,
    "indicator": lambda table: np.arange(len(table)) % 2,
    "margin of error": lambda table: (98 / np.sqrt(table["n"])).round(1),
}


@pytest.mark.parametrize("kind", EXTRA_COLUMNS)
def test_column_that_is_no_share_is_not_a_candidate(kind):
    table = build_polls(Red=45, Blue=33).assign(n=np.resize([600, 1000, 2500], 12))
    table["Green"] = (100 - table["Red"] - table["Blue"]).round(1)
    selection = select(table.assign(Qz=EXTRA_COLUMNS[kind](table)))
    assert selection.shares.columns.tolist() == ["Red", "Blue", "Green"]
    assert "Left out Qz" in " ".join(selection.notes)


@pytest.mark.parametrize(
    "heading", ["BNI", "Brancos e nulos", "Nichtwähler", "NS/NC", "Vet ikke", "Blank", "DK"]
)
def test_blank_and_undecided_votes_split_like_the_rest(heading):
    assert get_means(build_polls(Red=40, Blue=30, Green=20, **{heading: 10})).keys() == {
        "Red",
        "Blue",
        "Green",
    }


def test_abbreviation_among_the_parties_is_a_party():
    assert get_means(build_polls(Red=50, DK=20, Blue=30)) == {"Red": 50, "DK": 20, "Blue": 30}


def test_day_of_publication_is_not_a_candidate():
    table = build_polls(Red=40, Blue=35).assign(Published=["2", "7", "20?", *range(10, 28, 2)])
    assert get_means(table) == {"Red": 40, "Blue": 35}


@pytest.mark.parametrize("heading", ["Data divulgação", "Date de publication", "Publicerad", "Qz"])
def test_publication_date_decides_what_was_known(heading):
    table = build_polls(Red=50, Blue=45).assign(e_day=str(DAY.date()))
    table[heading] = pd.to_datetime(table["date"]) + pd.Timedelta(days=4)
    assert read_polls(table).columns["published"] == heading
    assert forecast(table, DAY, as_of="2030-05-27").polls == 11


@pytest.mark.parametrize(
    "headings",
    [
        "Institut;Beginn;Ende;Befragte;Sonstige",
        "nom_institut;debut_enquete;fin_enquete;echantillon;Autres",
        "Encuestadora;Fecha de inicio;Fecha final;Tamaño muestral;Otros",
        "Instituto;Data inicial;Data fim;Entrevistas;Outros",
        "Istituto;Data inizio;Data fine;Campione;Altri",
        "Peilingsbureau;Startdatum;Einddatum;Steekproefgrootte;Overige",
        "Institutt;Startdato;Sluttdato;Utvalg;Andre",
        "Tutkimuslaitos;Alkupäivä;Loppupäivä;Otoskoko;Muut",
    ],
)
def test_headings_in_other_languages(headings):
    table = read_polls(open_text(f"{headings};A;B\nOak;1.5.2030;4.5.2030;1 013;10,5;49,5;40\n"))
    assert table.columns == dict(
        zip(["pollster", "start", "end", "sample_size"], headings.split(";"), strict=False)
    )
    assert (table.candidates, table.list_answers("others")) == (["A", "B"], headings.split(";")[-1:])


def test_seats_in_brackets_and_norwegian_dates():
    text = "Oppslutning i prosent.\n\nMåling;Dato;Rød;Blå;Andre\n"
    text += "Oak/Avisa;1/4-2030;60,6 (70);34,4 (61);5,0 (0)\n"
    selection = select(text)
    assert selection.shares.iloc[0].tolist() == pytest.approx([0.606, 0.344, 0.05])
    assert selection.polls[["pollster", "end"]].iloc[0].tolist() == ["Oak", pd.Timestamp("2030-04-01")]


def test_seat_projections_in_a_column_for_each_date():
    text = "Partij;1-5-2030;8-5-2030;15-5-2030\nA;45;44;46\nB;30;31;30\nC;30;30;29\nD;30;29;30\nE;15;16;15\n"
    selection = select(text)
    assert selection.shares.mean().tolist() == pytest.approx([0.3, 0.2, 0.2, 0.2, 0.1], abs=0.003)
    assert selection.shares_of == "all 150 seats"


def test_unnamed_polls_of_one_day_in_a_long_table():
    text = "date,party,value\n2030-05-01,A,50\n2030-05-01,A,52\n2030-05-01,B,45\n2030-05-01,B,44\n"
    assert select(text).shares.sort_index().to_numpy().tolist() == [[0.5, 0.45], [0.52, 0.44]]


def list_offered_options(message):
    """Return the readings that an error lists, each as command-line arguments."""
    choices = re.split(r"\.(?: Repeat.*)?$", message.strip().partition("Choose one: ")[2])[0].split("; ")
    return [shlex.split(re.sub(r" \(.*", "", choice)) for choice in choices]


def alternate(*values):
    return np.resize(values, 12)


AMBIGUOUS_TABLES = {
    "levels": build_polls(Red=alternate(49, 43), Blue=alternate(43, 49)).assign(
        Post=alternate("Mayor", "Sheriff")
    ),
    "rounds": build_polls(
        A=alternate(24, 56), B=alternate(27, 44), C=alternate(26, None), D=alternate(23, None)
    ).assign(Qz=alternate("x", "y")),
    "unmarked rounds": build_polls(
        A=alternate(24, 56), B=alternate(27, 44), C=alternate(26, None), D=alternate(23, None)
    ),
    "match-ups": build_polls(Red=48, Blue=alternate(45, None), Pink=alternate(None, 42)),
    "two-party": build_polls(**{"@TPP": 52, "RED FP": 33, "BLU FP": 35, "GRN FP": 13, "OTH FP": 19}),
    "two versions": build_polls(**{"Red LV": 50, "Blue LV": 45, "Red RV": 44, "Blue RV": 48}),
}


@pytest.mark.parametrize("kind", AMBIGUOUS_TABLES)
def test_each_offered_option_gives_another_forecast(kind, cli, tmp_path):
    AMBIGUOUS_TABLES[kind].to_csv(path := tmp_path / "polls.csv", index=False)
    command = ["forecast", path, "--election-day", DAY.date(), "--json"]
    outcome = cli(*command)
    assert outcome.code == 2
    first, second = (
        json.loads(cli(*command, *options).out) for options in list_offered_options(outcome.err)[:2]
    )
    assert first["candidates"] != second["candidates"]


def test_one_two_party_column_is_a_race_of_two():
    result = forecast(AMBIGUOUS_TABLES["two-party"], DAY, candidates="@TPP")
    assert result.share.to_dict() == pytest.approx({"@TPP": 0.52, "Not @TPP": 0.48}, abs=0.005)
    assert result.history(2).shape == (2, 2)


def test_named_duel_ignores_the_first_round():
    assert get_means(AMBIGUOUS_TABLES["unmarked rounds"], candidates=["A", "B"]) == {"A": 56, "B": 44}


@pytest.mark.parametrize(
    "column",
    [alternate("Online", "Phone"), np.repeat(["Spring", "Summer"], 6), alternate("Red +6", "Blue +6")],
    ids=["mode", "period", "leader"],
)
def test_column_that_describes_one_race_is_no_question(column):
    is_first = column == column[0]
    table = build_polls(Red=np.where(is_first, 49, 43), Blue=np.where(is_first, 43, 49)).assign(Qz=column)
    assert len(select(table).polls) == 12


def test_withdrawn_candidate_is_forecast_at_zero():
    table = build_polls(Red=[41] * 8 + [52] * 4, Blue=[47] * 8 + [48] * 4, Green=[12] * 8 + [0] * 4)
    for candidates in (None, "Red,Blue,Green"):
        shares = forecast(table, DAY, candidates=candidates).share
        assert shares[["Red", "Green"]].tolist() == pytest.approx([0.52, 0], abs=0.01)


def test_merged_parties_are_forecast_as_one():
    before = {name: [level] * 9 + [None] * 3 for name, level in [("Green", 15), ("Gold", 13)]}
    table = build_polls(Red=37, Blue=35, **before, Union=[None] * 9 + [28] * 3)
    assert get_means(table) == {"Red": 37, "Blue": 35, "Union": 28}
    assert len(select(table).polls) == 12


def test_replaced_candidate_leaves_the_lineup():
    table = build_polls(Red=48, Blue=[44] * 9 + [None] * 3, Pink=[None] * 9 + [49] * 3)
    assert get_means(table) == {"Red": 48, "Pink": 49}


def test_poll_taken_on_election_day_is_left_out():
    table = build_polls(Red=50, Blue=45)
    table.loc[12] = [str(DAY.date()), "Channel 9", 11_000, 43, 50]
    assert select(table).left_out == {"taken on election day": 1}


@pytest.mark.parametrize(
    "row",
    [
        "Oak,2011-06-07,2010-06-08,1000,40,41",
        "Oak,2004-05-02,1004-05-26,1000,40,41",
        "Oak,2010-06-07,2010-06-08,1000,4x,41",
        "Oak,2010-06-07,2010-06-08,1000,40,41,a note",
    ],
)
def test_invalid_row_blocks_only_when_it_is_used(row):
    text = f"pollster,start,end,n,Red,Blue\n{row}\nAsh,2030-05-01,2030-05-03,900,50,45\n"
    text += "Elm,2030-05-05,2030-05-08,900,50,45\n"
    selection = select(text)
    assert (len(selection.polls), selection.left_out_lines) == (2, {"invalid and outside the period": [2]})
    assert "at line 2" in " ".join(selection.notes)
    with pytest.raises(InputError, match="line 2"):
        forecast(open_text(text), DAY, since="2000-01-01")


def test_note_beside_a_workbook_table(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "polls.xlsx") as book:
        build_polls(Red=50, Blue=45).to_excel(book, index=False)
        book.sheets["Sheet1"]["H4"] = "check this"
    assert len(read_polls(path).questions) == 12


def test_every_output_states_the_filter_population_and_dates(cli, tmp_path):
    table = build_polls(Red=50, Blue=45).assign(state=alternate("Arizona", "Ohio"), population="lv")
    table.assign(pollster=table["pollster"] + alternate("", "/Post")).to_csv(
        path := tmp_path / "p.csv", index=False
    )
    assert len(select(path.read_text(), where={"pollster": "Oak", "state": ["Ohio", "Arizona"]}).polls) == 4
    command = ["forecast", path, "--election-day", DAY.date(), "--where", "state=Arizona"]
    text = cli(*command, "--report", tmp_path / "r.html", "--plot", tmp_path / "p.svg").out
    for output in [text, (tmp_path / "r.html").read_text(), (tmp_path / "p.svg").read_text()]:
        for phrase in ["where state = Arizona", "2030-04-01 to 2030-05-21", "likely voters"]:
            assert phrase in " ".join(re.sub("<!--|-->", "", output).split())
    facts = json.loads(cli(*command, "--json").out)
    assert (facts["filters"], facts["last_poll"]) == ({"state": ["Arizona"]}, "2030-05-21")


WIKI_TABLE = """<table class="wikitable sortable"><tbody>
<tr><th rowspan="2">Polling firm/Commissioner</th><th rowspan="2">Fieldwork date</th>
<th rowspan="2">Sample<br>size</th><th rowspan="2">Turnout</th><th>{red}</th><th><a href="b">Blue</a></th>
<th>Green</th><th>Gold</th><th rowspan="2">Others</th><th rowspan="2">Lead</th></tr>
<tr><th style="background:red"></th><th></th><th></th><th></th></tr>
{rows}</tbody></table>"""
WIKI_ROWS = """<tr><td><a>2030 general election</a></td><td>1 Jun</td><td>\u2014</td><td>70.1</td><td>45</td>
<td>30</td><td>10</td><td>10</td><td>5</td><td>15</td></tr>
<tr><td rowspan="2">Oak/Post<sup class="reference">[2]</sup></td><td rowspan="2">20\u201323 May</td>
<td>1,013 (LV)</td><td>?</td><td><b>40.5</b><br><span>141/145</span></td>
<td>34.5<br>120</td><td>12</td><td>8</td>
<td>5</td><td>6</td></tr>
<tr><td>1,500 (RV)</td><td>?</td><td>38</td><td>37</td><td>12</td><td>8</td><td>5</td><td>1</td></tr>
<tr><td></td><td>10 May</td><td colspan="8">Blue elects its 3rd leader</td></tr>
<tr><td>Ash</td><td>6\u20137 May</td><td>900</td><td>68</td><td>41</td><td>35</td><td colspan="2">19</td>
<td>5</td><td>6</td></tr>"""
WIKI_OLD_ROWS = """<tr><td>Elm</td><td>28 Nov \u2013 2 Dec</td><td>800</td>
<td>?</td><td>39</td><td>36</td><td>11</td>
<td>9</td><td>5</td><td>3</td></tr>"""


def assert_wiki_reading(selection, last_year):
    assert selection.polls["end"].astype(str).tolist() == [*last_year, "2030-05-07", "2030-05-23"]
    expected = {"Red": 0.405, "Blue": 0.345, "Green": 0.12, "Gold": 0.08, "Others": 0.05}
    assert selection.shares.iloc[-1].to_dict() == pytest.approx(expected)
    assert selection.shares.iloc[-2].dropna().to_dict() == {"Red": 0.41, "Blue": 0.35}


def test_wikipedia_page():
    logo = '<a title="Red"><img alt="" src="r.png"></a>'
    current, old = (WIKI_TABLE.format(red=logo, rows=rows) for rows in (WIKI_ROWS, WIKI_OLD_ROWS))
    page = (
        f"<!DOCTYPE html><h2>National polls</h2><h3>2030</h3>{current}<h3>2029</h3>{old}<h2>Wales</h2>{old}"
    )
    assert_wiki_reading(selection := select(page), ["2029-12-02"])
    assert "and not 'Wales'" in selection.notes[0]
    assert len(select(page, sheet="Wales").polls) == 1
    with pytest.raises(InputError, match=r"sheet='England'; sheet='Wales'"):
        select(page.replace("National polls", "England"))


@pytest.mark.parametrize("index", [False, True])
def test_wikipedia_table_through_pandas(index):
    [frame] = pd.read_html(io.StringIO(WIKI_TABLE.format(red="Red", rows=WIKI_ROWS)), flavor="lxml")
    assert_wiki_reading(select(frame.to_csv(index=index)), [])
    table = read_polls(frame, election_day=DAY)
    assert_wiki_reading(select_polls(table, DAY, DAY - WINDOW, DAY, None, {}), [])


def test_inspect_shows_the_reading(cli, tmp_path):
    table = build_polls(Red=40, Blue=30, Green=20, Undecided=5).assign(MoE=3, note="x")
    table.loc[0, "date"] = "2020-01-01"
    table.to_csv(path := tmp_path / "polls.csv", index=False, encoding="utf-16")
    text = cli("inspect", path).out
    for phrase in [
        "sample_size=n",
        "Red, Blue, Green, Others",
        "earlier: 1 row (line 2)",
        "2030-04-06",
        "Not used: note",
    ]:
        assert phrase in text
    assert json.loads(cli("inspect", path, "--json").out)["first_rows"][0]["line"] == 3
    assert "where={'Post': 'Mayor'}" in describe_polls(read_polls(AMBIGUOUS_TABLES["levels"]))["question"]
    assert "no effect on a poll table" in cli("inspect", path, "--kind", "polls", "--allies").err


def test_inspect_takes_a_dated_edge_list_for_a_network(cli, tmp_path):
    (path := tmp_path / "edges.csv").write_text(
        "date,giver,taker,weight\n2030-01-01,a,b,3\n2030-01-02,b,c,4\n"
    )
    assert cli("inspect", path).out.startswith("Network: 3 agents")


@settings(max_examples=60)
@given(
    st.integers(0, 10**6),
    st.lists(
        st.sampled_from(["Red", "Grüne", "D66", "Fine Gael", "N-VA", "Lund, Ada"]), min_size=2, unique=True
    ),
    st.integers(1, 14),
    st.sampled_from([(",", "."), (";", ","), ("\t", ".")]),
    st.booleans(),
    st.booleans(),
    st.sampled_from([1, 100]),
)
def test_what_pandas_writes_reads_back(seed, names, count, marks, is_long, index, scale):
    levels = 8 + (100 - 8 * len(names)) * np.random.default_rng(seed).dirichlet(np.full(len(names), 3))
    table = build_polls(count, seed, **dict(zip(names, levels, strict=True)))
    expected = table[names].to_numpy() / 100
    table[names] /= scale
    text = (melt_polls(table) if is_long else table).to_csv(sep=marks[0], decimal=marks[1], index=index)
    np.testing.assert_allclose(select(text).shares[names], expected)


def test_pollsters_and_sample_sizes_are_recognised_by_their_values():
    table = build_polls(Red=45, Blue=40).rename(columns={"pollster": "Pracownia", "n": "Proba"})
    table["Pracownia"] = table["Pracownia"].replace({"Oak": "Ipsos"})
    table["Proba"] += np.resize([0, 30, 12], 12)
    table = table.assign(serial=range(1001, 1013), rok=2030, Muestra=3)
    assert read_polls(table).columns == {"date": "date", "pollster": "Pracownia", "sample_size": "Proba"}


def test_columns_around_a_block_that_sums_to_100_are_set_aside():
    table = build_polls(Red=38, Blue=30, Green=20)
    table["Otros/Blancos"] = (100 - table[["Red", "Blue", "Green"]].sum(axis=1)).round(1)
    table = table.assign(
        Stars=np.resize([2, 3, 5], 12), Trust=np.resize([4, 1], 12), Age=np.resize([3, 4, 9], 12)
    )
    assert get_means(table) == {"Red": 38, "Blue": 30, "Green": 20, "Others": 12}


def test_polls_dated_by_month_and_year_are_distinct():
    table = "Poll,Month,Year,Red,Blue\nOak,Feb,2030,44,40\nOak,Feb,2030,46,39\nAsh,March,2030,45,41\n"
    assert select(table).polls["end"].dt.strftime("%m-%d").tolist() == ["02-28", "02-28", "03-31"]


def test_ordered_dates_without_years_may_have_a_gap_of_over_six_months():
    dates = [*pd.date_range(end="2030-05-20", periods=25, freq="20D")[::-1], pd.Timestamp("2028-06-15")]
    table = pd.DataFrame({"date": [f"{date:%d %b}" for date in dates], "Red": 45, "Blue": 40})
    assert read_polls(table, election_day=DAY).questions["end"].tolist() == dates


def test_a_result_is_marked_by_its_type():
    table = melt_polls(build_polls(Red=45, Blue=40), share="poll")
    table["type"] = np.where(table["date"] == table["date"].min(), "election_result", "poll")
    assert select(table).left_out == {"election results or averages": 1}


def test_a_party_with_the_name_of_an_area_filters_no_rows():
    selection = select(build_polls(Red=45, Blue=40, Green=9, UF=[0.5, np.nan, 0.2] * 4))
    assert (len(selection.polls), selection.filters) == (12, {})


def test_blocs_after_the_column_of_others_are_set_aside():
    table = build_polls(Red=38, Blue=30, Green=20, Altri=10, New=2, Left=47, Right=44)
    assert get_means(table) == {"Red": 38, "Blue": 30, "Green": 20, "New": 2, "Others": 10}


def test_the_only_numbers_of_a_long_table_are_its_shares():
    assert get_means(melt_polls(build_polls(Red=45, Blue=40), share="score")) == {"Red": 45, "Blue": 40}


def test_a_column_of_date_ranges_is_the_fieldwork():
    table = "date_sort,label,Red,Blue\n2030-05-09,3-9 May 2030,45,40\n2030-05-20,15-20 May 2030,44,41\n"
    assert select(table).polls["start"].dt.day.tolist() == [3, 15]


def test_a_figure_for_each_candidate_is_no_further_candidate():
    table = build_polls(Red=45, Red_blad=2.5, Blue=40, Blue_blad=2.5)
    assert get_means(table) == {"Red": 45, "Blue": 40}


def test_months_may_have_a_short_year_after_an_apostrophe():
    table = ";Ap;Frp\nMars '30;43,4 (73);46,9 (79)\nDesember '29;44,5 (74);46,6 (78)\n"
    assert select(table).polls["end"].dt.strftime("%Y-%m-%d").tolist() == ["2029-12-31", "2030-03-31"]


def test_seats_beside_each_share_are_no_further_candidates():
    shares = {"Red": 32, "Blue": 30, "Green": 18, "Pink": 6, "Grey": 4}
    seats = {"Red_esc": 130, "Blue_esc": 120, "Green_esc": 60, "Pink_esc": 20, "Grey_esc": 12}
    table = build_polls(**shares, **seats).round(dict.fromkeys(seats, 0))
    assert get_means(table) == shares | {"Others": 10}


def test_fieldwork_without_a_year_takes_it_from_the_end_date():
    table = read_polls(open_text("end,fieldwork,Red,Blue\n2030-01-02,28 Dec-2 Jan,45,40\n"))
    assert table.questions["start"].tolist() == [pd.Timestamp("2029-12-28")]


def test_blank_votes_and_other_lists_are_no_candidates():
    table = read_polls(open_text(build_polls(Red=45, Blue=40, Altreliste=9, voto_blanco=6)))
    assert table.candidates == ["Red", "Blue"]


def test_sample_sizes_may_have_exponents():
    sizes = [850, 1003, 2010, 1200] * 3
    table = build_polls(Red=45, Blue=40).drop(columns="n").assign(asked=[f"{size:.3E}" for size in sizes])
    assert select(table).polls["sample_size"].tolist() == sizes


@pytest.mark.parametrize(
    ("name", "index", "level"), [("SD", 3, 9), ("SD", 1, 3), ("ANO", 0, 22), ("50+", 2, 4)]
)
def test_a_party_named_like_a_statistic_is_a_candidate_where_the_polls_have_room(name, index, level):
    levels = [("Red", 33), ("Blue", 27), ("Green", 12)]
    levels.insert(index, (name, level))
    assert read_polls(build_polls(**dict(levels))).candidates == list(dict(levels))


def test_a_small_party_is_recognised_by_the_variance_that_it_cancels():
    table = build_polls(Red=40, Blue=35, Green=18)
    table["SD"] = (97 - table[["Red", "Blue", "Green"]].sum(axis=1)).round(1)
    assert read_polls(table).candidates == ["Red", "Blue", "Green", "SD"]
    table["SD"] = np.resize([1.4, 1.6, 2.2], 12)
    assert read_polls(table).candidates == ["Red", "Blue", "Green"]


def test_integers_apart_from_the_shares_are_not_a_candidate():
    table = build_polls(Red=48, Blue=42)
    table.insert(1, "Nights", np.resize([2, 5, 3, 4], 12))
    assert read_polls(table).candidates == ["Red", "Blue"]
    # A party that is appended after the other columns is kept, unless the polls are full without it.
    table = build_polls(Red=48, Blue=42).assign(Client="Herald", Green=np.resize([5, 6, 4], 12))
    assert read_polls(table).candidates == ["Red", "Blue", "Green"]
    table = table.assign(Blue=100 - table["Red"], Green=np.resize([1, 2, 1], 12))
    assert read_polls(table).candidates == ["Red", "Blue"]


def test_the_value_national_marks_a_column_of_areas_under_any_heading():
    table = build_polls(Red=48, Blue=42).assign(Scale=["National"] * 9 + ["Port", "Hills", "Lakes"])
    selection = select(table)
    assert (len(selection.polls), selection.filters) == (9, {"Scale": ["national"]})
    table = build_polls(National=48, Blue=42).assign(Ahead=["National"] * 9 + ["Tie"] * 3)
    assert len(select(table).polls) == 12


def test_a_label_in_place_of_the_date_and_the_pollster_is_no_poll():
    text = "Date,Red,Blue,Firm\nOutcome,30,60,\n2030-05-02,48,42,Oak\n2030-05-01,35,55,Election 2026-1\n"
    assert select(text).left_out == {"election results or averages": 2}


@pytest.mark.parametrize(
    "template",
    ["Red:{};Blue:{}", "Red {}%, Blue {}%", "Red ({}) | Blue ({})", "{{'Red': {}, 'Blue': {}}}"],
)
def test_shares_packed_in_one_cell_are_unpacked(template):
    wide = build_polls(4, Red=48, Blue=42)
    packed = wide[["date", "pollster", "n"]].assign(result=list(map(template.format, wide.Red, wide.Blue)))
    pd.testing.assert_frame_equal(read_polls(packed).shares, read_polls(wide).shares)


def test_a_mistyped_share_in_a_packed_cell_is_named():
    text = "date,shares\n2030-05-01,Red:48;Blue:42\n2030-05-02,Red:47;Blue:43\n2030-05-03,Red:4x;Blue:4\n"
    with pytest.raises(InputError, match="line 4, column 'Red': '4x'"):
        select(text)


def test_the_main_table_of_a_page_is_chosen_by_its_sections():
    def build_section(title, level, **headings):
        table = build_polls(3, Red=level, Blue=90 - level).rename(columns=headings)
        return title + table.to_html(index=False)

    page = (
        build_section("<h2>Party vote</h2>", 48, n="Polled", pollster="Poll")
        + build_section("<h2>Preferred prime minister</h2>", 60)
        + build_section("<h2>Sub-national polling</h2><h3>North</h3>", 30)
    )
    assert get_means(page) == {"Red": 48, "Blue": 42}
    with pytest.raises(InputError, match="Party vote"):
        select(page + build_section("<h2>South</h2>", 30))


def test_dates_without_years_are_ordered_within_each_race():
    days = ["May 30", "Apr 2", "Jan 20", "Oct 5", "Aug 14"]
    table = pd.DataFrame(
        {"Date": days * 3, "State": np.repeat(["Port", "Hills", "Lakes"], 5), "Red": 48, "Blue": 42}
    )
    ends = select(table, where={"State": "Lakes"}).polls["end"]
    assert (str(ends.min().date()), str(ends.max().date())) == ("2029-08-14", "2030-05-30")
    with pytest.raises(InputError, match="a Race column"):
        select(table.drop(columns="State"))


@pytest.mark.parametrize("method", ["to_csv", "to_html"])
def test_a_group_that_repeats_a_heading_qualifies_all_its_headings(method):
    top = ["Date", *["Primary"] * 3, *["Two-party-preferred"] * 2]
    bottom = ["Unnamed: 0_level_1" * (method == "to_csv"), "Red", "Blue", "Gold", "Red", "Blue/Gold"]
    rows = [[f"2030-05-0{day}", 44 + day, 40 - day, 9, 50 + day, 50 - day] for day in (1, 2, 4)]
    text = getattr(pd.DataFrame(rows, columns=pd.MultiIndex.from_arrays([top, bottom])), method)(index=False)
    table = read_polls(open_text(text))
    assert table.candidates == ["Red", "Blue", "Gold"]
    assert list(table.kinds)[3:] == ["Red (Two-party-preferred)", "Blue/Gold (Two-party-preferred)"]


def test_each_date_column_may_have_its_own_order():
    text = "End,Red,Blue,Fieldwork\n17-03-2030,48,42,3/17/2030\n08-04-2030,47,43,4/8/2030\n"
    polls = select(text).polls
    assert [f"{day:%m-%d}" for day in [*polls["start"], *polls["end"]]] == ["03-17", "04-08"] * 2


def test_a_listed_party_with_a_constant_share_is_a_candidate():
    table = build_polls(Red=45, Blue=40, Green=14).assign(Gold=4, Teal=3)
    assert set(read_polls(melt_polls(table)).candidates) == {"Red", "Blue", "Green", "Gold", "Teal"}


def test_the_population_of_the_question_is_preferred_to_that_of_the_poll():
    text = (
        "date,pollster,sampled,asked,Red,Blue\n"
        "2030-05-01,Oak,a,a,40,50\n2030-05-01,Oak,a,lv,48,42\n2030-05-05,Ash,lv,lv,48,42\n"
    )
    assert get_means(text) == {"Red": 48, "Blue": 42}
