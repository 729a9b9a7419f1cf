"""Tables in the styles that people publish, all made up."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from doxa import InputError, forecast, read_polls
from doxa.polls.parsing import cells

CLEAN_TEXT = """\
pollster,start,end,sample size,Red,Blue,Undecided
Oak,2030-04-28,2030-05-02,1013,44.5,40,15.5
Ash,2030-05-06,2030-05-07,1500,43,42,15
Oak,2030-05-20,2030-05-23,900,46,41,13
"""
STYLES = {
    "encyclopedia": """\
Opinion polling for the election
"Date(s)
conducted",Polling firm/Client,Sample size,Red[a],Blue,Others,Lead
1 Jun 2030,2030 general election,"31,384,735",50%,45%,5%,5%
20\u201323 May 2030,Oak/Herald[12],900,46%,41%,\u2013,5%
10 May 2030,Blue chooses a new leader,,,,,
6\u20137 May 2030,Ash,"1,500",43%,42%,<1%,1%
28 Apr \u2013 2 May 2030,OAK/Courier,"1,013",44.5%,40%,2%,4.5%
""",
    "two rows of headings, merged cells and years as subheadings": """\
Polling firm,Fieldwork,Sample size,Parties,,Lead
,,,Red,Blue,
2030,,,,,
Oak,20-23 May,1200 RV,40 (-2),45 (+1),5
,,900 LV,46 (+3),41 (=),5
Ash,6-7 May,1500,43.0 150/155,42.0 140,1
Oak,28 Apr - 2 May,1013,44.5,40,4.5
2027,,,,,
Oak,1-2 Apr,1000,30,50,20
""",
    "counts of people": """\
pollster,start,end,n,Red,Blue,Undecided
Oak,2030-04-28,2030-05-02,1013,450.7850,405.2,157.0
Ash,2030-05-06,2030-05-07,1500,645,630,225
Oak,2030-05-20,2030-05-23,900,414,369,117
""",
    "raised footnote marks": """\
pollster,fieldwork,n,Red\u00b9,Blue
Oak\u00b2,28 Apr - 2 May 2030\u00b3,1013\u2074,44.5\u00b9,40
Ash,May 6 - May 7\u00b2,1500,43 (a),42\u1d47
Oak,20-23 May 2030,900,46,41
""",
    "populations under another heading": """\
pollster,start,end,n,Type,Red,Blue
Oak,2030-04-28,2030-05-02,1013,LV,44.5,40
Ash,2030-05-06,2030-05-07,1900,RV,40,45
Ash,2030-05-06,2030-05-07,1500,LV,43,42
Oak,2030-05-20,2030-05-23,900,LV,46,41
""",
    "french, with the result": """\
Sondeur;Date de d\u00e9but;Date de fin;\u00c9chantillon;Red;Blue;Ne sait pas
Oak;28/04/2030;02/05/2030;1013;44,5;40;15,5
Ash;06/05/2030;07/05/2030;1500;43;42;15
Oak;20/05/2030;23/05/2030;900;46;41;13
R\u00e9sultats;01/06/2030;01/06/2030;;45;55;
""",
    "numbered by R": """\
X,pollster,start,end,n,population,Red,Blue,Field days
1,Oak,2030-04-28,2030-05-02,1013,Likely voters only,44.5,40,5
2,Ash,2030-05-06,2030-05-07,1500,Adults 18-75,43,42,2
3,Oak,2030-05-20,2030-05-23,900,Adults,46,41,4
4,Elm,2030-05-20,2030-05-23,300,Adults 18-29,66,21,4
""",
    "a primary, melted and grouped": """\
pollster,start,end,n,population,variable,value
Oak,2030-04-28,2030-05-02,1013,Republican voters,Red,44.5
,,,,,Blue,40
Ash,2030-05-06,2030-05-07,1500,Republican voters,Red,43
,,,,,Blue,42
Oak,2030-05-20,2030-05-23,900,Republican voters,Red,46
,,,,,Blue,41
""",
    "german": """\
;Institut;Red;Blue;Sonstige;Befragte;Zeitraum
24.05.2030;Oak;46 %;41 %;5 %;T \u2022 900;20.05.\u201323.05.
09.05.2030;Ash;43 %;42 %;5 %;1.500;06.05.\u201307.05.
03.05.2030;Oak;44,5 %;40 %;5 %;\u22481.013;28.04.\u201302.05.
29.09.2029;;40 %;40 %;5 %;Bundestagswahl;
""",
    "no years": """\
Poll,Date,Sample,MoE,Red,Blue,Spread
Site Average,4/28 - 5/23,--,--,44.5,41,Red +3.5
Oak,5/20 - 5/23,900 LV,3.0,46,41,Red +5
Ash,5/6 - 5/7,1500 RV,2.5,43,42,Red +1
Ash,5/6 - 5/7,1900 A,2.5,40,45,Blue +5
Oak,4/28 - 5/2,1013 LV,3.1,44.5,40,Red +4.5
""",
    "fractions and sub-samples": """\
Pollster\tStart Date\tEnd Date\tNumber of Observations\tPopulation\tRed\tBlue\tspread
Oak\t4/28/30\t5/2/30\t1013\tLikely Voters\t0.445\t0.40\t0.045
Oak\t4/28/30\t5/2/30\tNA\tLikely Voters - Democrat\t0.9\t0.05\t0.85
Ash\t5/6/30\t5/7/30\t1800\tRegistered Voters\t0.40\t0.45\t-0.05
Ash\t5/6/30\t5/7/30\t1500\tLikely Voters\t0.43\t0.42\t0.01
Oak\t5/20/30\t5/23/30\t900\tAdults\t0.46\t0.41\t0.05
""",
    "dates in three columns, margins and flags": """\
Year,Month,Day,start,Pollster,n,online,Abs.,Red,Red SE,Blue,Blue_high
2030,5,2,2030-04-28,Oak,1013,1,22,44.5 \u00b1 3,1.5,40 \u00b1 3,43
2030,5,7,2030-05-06,Ash,1500,0,,43 \u00b1 2,1.2,42 \u00b1 2,44
2030,5,23,2030-05-20,Oak,900,1,23,46 \u00b1 3,1.6,41 \u00b1 3,44
""",
    "fractions, but a percentage with a footnote": """\
pollster,start,end,n,Red,Blue
Oak,2030-04-28,2030-05-02,1013,0.445,40%[a]
Ash,2030-05-06,2030-05-07,1500,0.43,0.42
Oak,2030-05-20,2030-05-23,900,0.46,0.41
""",
    "long": """\
poll_id,question_id,pollster,state,start_date,end_date,sample_size,answer,pct
1,10,Oak,,4/28/30,5/2/30,1013,Red,44.5
1,10,Oak,,4/28/30,5/2/30,1013,Blue,40
1,10,Oak,,4/28/30,5/2/30,1013,Don't know,15.5
2,20,Ash,,5/6/30,5/7/30,1500,Blue,42
2,20,Ash,,5/6/30,5/7/30,1500,Red,43
3,30,Oak,,5/20/30,5/23/30,900,Red,46
3,30,Oak,,5/20/30,5/23/30,900,Blue,41
4,40,Oak,Ohio,5/20/30,5/23/30,600,Red,30
4,40,Oak,Ohio,5/20/30,5/23/30,600,Blue,60
""",
}
MATCH_UPS = """\
date,pollster,candidate,share
2030-05-01,Oak,Red,40
2030-05-01,Oak,Blue,38
2030-05-01,Oak,Green,9
2030-05-01,Oak,Red,45
2030-05-01,Oak,Blue,44
2030-05-01,Oak,Pink,30
2030-05-01,Oak,Blue,50
2030-05-01,Oak,Green,8
"""


def forecast_text(text, **options):
    source = io.BytesIO(text.encode())
    source.name = "upload.csv"
    return forecast(source, "2030-06-01", **options)


@pytest.fixture(scope="module")
def clean_forecast():
    return forecast_text(CLEAN_TEXT)


def assert_same(result, expected):
    assert result.polls == expected.polls
    pd.testing.assert_frame_equal(result.candidates, expected.candidates, atol=1e-6)


@pytest.mark.parametrize("style", STYLES)
def test_each_style_gives_the_clean_result(style, clean_forecast):
    has_others = style in ("encyclopedia", "german")
    assert ("Others" in forecast_text(STYLES[style]).candidates.index) == has_others
    assert_same(forecast_text(STYLES[style], candidates="Red,Blue" if has_others else None), clean_forecast)


def test_workbooks_and_data_frames(tmp_path, clean_forecast):
    table = pd.read_csv(io.StringIO(CLEAN_TEXT), parse_dates=["start", "end"])
    table.to_excel(tmp_path / "polls.xlsx", startrow=2)
    melted = table.melt(["pollster", "start", "end", "sample size"], var_name="party")
    for source in [tmp_path / "polls.xlsx", table, table.set_index("end"), table[::-1], melted]:
        assert_same(forecast(source, "2030-06-01"), clean_forecast)


def test_what_is_left_out_is_counted():
    assert forecast_text(STYLES["encyclopedia"]).used.left_out == {
        "election results or averages": 1,
        "without shares": 1,
    }
    assert "sub-samples (1), further rows of a poll (1)" in " ".join(
        str(forecast_text(STYLES["fractions and sub-samples"])).split()
    )
    assert "Used the national rows" in str(forecast_text(STYLES["long"]))


@pytest.mark.parametrize("size", ["25869999999999997", "3", "0", "-900"])
def test_an_impossible_sample_size_is_missing(size):
    result = forecast_text(CLEAN_TEXT.replace(",900,", f",{size},"))
    assert_same(result, forecast_text(CLEAN_TEXT.replace(",900,", ",,")))
    assert "1 impossible" in str(result)


def test_a_client_may_be_called_election_data():
    assert forecast_text(CLEAN_TEXT.replace("Ash", "Ash/General Election Data")).polls == 3


def test_columns_can_be_named_or_left_out(clean_forecast):
    renamed = CLEAN_TEXT.replace("pollster,start,end,sample size", "who,opened,closed,asked")
    assert forecast_text(renamed).columns == {"start": "opened", "end": "closed", "sample_size": "asked"}
    roles = {"pollster": "who", "start": "opened", "end": "closed", "sample_size": "asked"}
    result = forecast_text(renamed, columns=roles)
    assert_same(result, clean_forecast)
    assert result.columns == roles
    assert (
        "pollster" not in read_polls(pd.read_csv(io.StringIO(CLEAN_TEXT)), columns={"pollster": None}).columns
    )


def test_ambiguous_dates_need_day_first():
    text = "date,Red,Blue\n03/04/2030,50,40\n04/05/2030,48,41\n"
    with pytest.raises(InputError, match="day_first=True"):
        forecast_text(text)
    assert forecast_text(text, day_first=True).used.polls["end"].dt.month.tolist() == [4, 5]
    assert forecast_text(text, day_first=False).used.polls["end"].dt.month.tolist() == [3, 4]


def test_a_missing_party_drops_only_its_number():
    text = "date,Red,Blue,Green\n2030-05-01,40,40,15\n2030-05-20,,30,25\n2030-05-21,50,30,\n"
    result = forecast_text(text)
    assert result.polls == 3
    assert result.used.shares.notna().sum().tolist() == [2, 3, 2, 1]


def test_several_races_need_where():
    text = "state,year,date,Red,Blue\nOhio,2030,2030-05-01,60,30\n"
    text += "Iowa,2030,2030-05-02,30,60\nIowa,2032,2030-05-03,60,30\n"
    with pytest.raises(InputError, match=r"where={'state': 'Iowa'}"):
        forecast_text(text)
    with pytest.raises(InputError, match=r"where={'year': "):
        forecast_text(text, where={"State": "iowa"})
    assert forecast_text(text, where={"state": "Iowa", "year": 2030}).share["Blue"] > 0.6
    assert forecast_text(STYLES["long"], where={"state": "Ohio"}).share["Blue"] > 0.6


def test_match_ups_are_not_pooled():
    with pytest.raises(InputError, match="candidates="):
        forecast_text(MATCH_UPS)
    assert forecast_text(MATCH_UPS, candidates=["Red", "Blue"]).used.shares.to_numpy().tolist() == [
        [0.45, 0.44]
    ]
    assert forecast_text(MATCH_UPS, candidates="Red,Blue,Green").used.shares.to_numpy().tolist() == [
        [0.4, 0.38, 0.09]
    ]
    other_poll = MATCH_UPS.replace("01,Oak,Pink", "09,Oak,Pink").replace(
        "01,Oak,Blue,50\n2030-05-01", "09,Oak,Blue,50\n2030-05-09"
    )
    assert forecast_text(other_poll, candidates="Red,Blue,Green").polls == 1


def test_two_samples_on_the_same_days_are_two_polls():
    assert forecast_text(CLEAN_TEXT + "Oak,2030-05-20,2030-05-23,2000,40,45,15\n").polls == 4
    assert forecast_text(CLEAN_TEXT + "Oak,2030-05-20,2030-05-23,900,47,43,10\n").polls == 3


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN_TEXT.replace("43,42", "430,42"), {}, "line 3, column 'Red': '430'"),
        (CLEAN_TEXT.replace("43,42", "about 43,42"), {}, "line 3, column 'Red': 'about 43'"),
        (CLEAN_TEXT.replace("43,42", "4x3,42"), {}, "line 3, column 'Red': '4x3'"),
        (CLEAN_TEXT.replace("43,42", "42-44,41-43"), {}, "line 3, column 'Red': '42-44'"),
        ("who,Red,Blue\nOak,45,46\n", {}, "columns={'date': 'HEADING'}"),
        (CLEAN_TEXT.replace("2030-05-23", "2029-05-23"), {}, r"line 4.*2030-05-20.*after the end"),
        ("date,Red,Blue\nDec-29,45,44\nJan-30,46,41\n", {}, "months of a year or days"),
        (CLEAN_TEXT.replace("43,42", "83,42"), {}, "add up to 125%"),
        (CLEAN_TEXT.replace("2030-05-07", "2030-05-37"), {}, "'2030-05-37'"),
        ("date,Red,Blue\n2030-05-01,480,440\n", {}, "percentages or fractions"),
        ("date,Red,Blue,Red 2PP,Blue 2PP\n2030-05-01,40,38,52,48\n", {}, "candidates="),
        ("date,code,A,B\n2030-05-01,x,70,25\n2030-05-01,y,25,70\n", {}, "cannot all be of one race"),
        (CLEAN_TEXT, {"candidates": ["Red", "Undecided"]}, "not a candidate"),
        (CLEAN_TEXT, {"candidates": ["Red", "Bleu"]}, "Did you mean 'Blue'"),
        (CLEAN_TEXT, {"candidates": ["Red"]}, "two different"),
        (CLEAN_TEXT, {"where": {"pollster": "Elm"}}, "Oak, Ash"),
        (CLEAN_TEXT, {"columns": {"when": "end"}}, "Unknown column role"),
        (CLEAN_TEXT, {"as_of": "2030-01-01"}, "run from 2030-05-02 to 2030-05-23"),
        (CLEAN_TEXT, {"since": "2031-01-01"}, "since .* must not be later"),
    ],
)
def test_errors_name_the_cause(text, options, message):
    with pytest.raises(InputError, match=message):
        forecast_text(text, **options)


@pytest.mark.parametrize(
    "name",
    ["No", "N-VA", "Lega", "D66", "Independent", "\u0421\u0414\u041f\u0420", "Netanyahu", "Don", "Change UK"],
)
def test_candidates_whose_names_resemble_other_columns(name):
    assert forecast_text(CLEAN_TEXT.replace("Blue", name)).candidates.index.tolist() == ["Red", name]


METADATA_LIKE_NAMES = ["Day", "Land", "Blank", "Net Zero Party"]


@pytest.mark.parametrize("name", METADATA_LIKE_NAMES)
def test_a_column_that_fills_the_rows_is_a_candidate(name, clean_forecast):
    candidates = forecast_text(CLEAN_TEXT.replace("Blue", name)).candidates
    assert candidates.index.tolist() == ["Red", name]
    np.testing.assert_array_equal(candidates, clean_forecast.candidates)
    assert forecast_text(CLEAN_TEXT.replace("Blue", name).replace("44.5", "")).candidates.index.tolist() == [
        "Red",
        name,
    ]
    assert forecast_text(STYLES["long"].replace("Blue", name)).candidates.index.tolist() == ["Red", name]


def test_a_long_table_sets_aside_what_is_no_candidate():
    answers = {"Red": 45, "Day": 40, "Would not vote": 9, "Blank": 2, "Turnout": 70}
    frame = pd.DataFrame({"date": "2030-05-01", "answer": list(answers), "pct": list(answers.values())})
    table = read_polls(frame)
    assert (table.candidates, table.set_aside) == (["Red", "Day"], ["Turnout"])
    assert table.kinds["Blank"] == table.kinds["Would not vote"] == "undecided or blank"


def test_both_candidates_may_have_such_names():
    text = CLEAN_TEXT.replace("Red,Blue", "Day,Land")
    assert forecast_text(text).candidates.index.tolist() == ["Day", "Land"]
    text = "date,Day,Land\n2030-05-01,45,40\n2030-05-09,44,41\n"
    with pytest.raises(InputError, match="among Day, Land, name them with candidates="):
        forecast_text(text)
    assert forecast_text(text, candidates="Day,Land").candidates.index.tolist() == ["Day", "Land"]


@pytest.mark.parametrize("name", ["Day", "Land", "Net Zero Party", "MoE"])
def test_a_column_left_out_for_its_name_is_named_and_can_be_selected(name):
    text = f"date,Red,Blue,{name},Lead\n2030-05-01,49,48,3,1\n2030-05-09,50,47,3,3\n"
    assert f"Left out {name}: not a candidate" in str(forecast_text(text))
    shares = forecast_text(text, candidates=["Red", "Blue", name]).candidates["share"]
    assert shares[name] == pytest.approx(0.03, abs=0.01)
    with pytest.raises(InputError, match="not a candidate"):
        forecast_text(text, candidates=["Red", "Lead"])
    with pytest.raises(InputError, match="not a share"):
        forecast_text(text + "2030-05-10,50,47,3x,3\n", candidates=["Red", name])


@given(
    st.integers(50, 999_999),
    st.sampled_from(["", ",", ".", " ", "'"]),
    st.sampled_from(["{}", "~{} LV", "n={}[4]"]),
)
def test_sample_sizes_round_trip(size, separator, form):
    assert cells.parse_sample_size(form.format(f"{size:,}".replace(",", separator))) == size


@given(st.integers(0, 2), st.integers(0, 6), st.text("0123456789-/.,%<[] aZ\u00e9", max_size=8))
def test_any_cell_gives_shares_or_a_clear_error(row, column, cell):
    table = pd.read_csv(io.StringIO(CLEAN_TEXT), dtype=str)
    table.iloc[row, column] = cell
    try:
        shares = read_polls(table, election_day="2030-06-01").shares.to_numpy()
    except InputError:
        return
    assert 0 <= np.nanmin(shares) <= np.nanmax(shares) <= 1


def test_a_table_scraped_with_two_rows_of_headings(clean_forecast):
    table = pd.read_csv(io.StringIO(CLEAN_TEXT))
    second_row = [
        name if index < 4 else f"Unnamed: {index}_level_1" for index, name in enumerate(table.columns)
    ]
    assert_same(forecast(table.set_axis([table.columns, second_row], axis=1), "2030-06-01"), clean_forecast)


def test_n_beside_y_is_an_answer():
    assert forecast_text("date;N;A;B\n2030-05-01;1.013;52;44\n").used.polls["sample_size"].tolist() == [1013]
    assert forecast_text("date,Y,N\n2030-05-01,52,44\n").candidates.index.tolist() == ["Y", "N"]


def test_a_long_table_may_spell_its_pollster_loosely(clean_forecast):
    assert_same(forecast_text(STYLES["long"].replace("Oak,", "OAK.,", 1)), clean_forecast)


@pytest.mark.parametrize("month", ["2030-04", "04/2030", "April 2030"])
def test_a_month_is_its_whole_span(month):
    poll = forecast_text(f"Month,Red,Blue\n{month},45,44\n").used.polls.iloc[0]
    assert (str(poll["start"].date()), str(poll["end"].date())) == ("2030-04-01", "2030-04-30")


def test_a_long_table_of_counts():
    text = (
        "date,n,candidate,count\n2030-05-01,800,Red,360\n2030-05-01,800,Blue,320\n2030-05-01,800,Green,80\n"
    )
    assert read_polls(io.StringIO(text)).shares.iloc[0].tolist() == pytest.approx([0.45, 0.4, 0.1])


@pytest.mark.parametrize("headings", ["Red,Blue,Red n,Blue n", "Red %,Blue %,Red,Blue"])
def test_counts_beside_percentages_are_ignored(headings):
    table = read_polls(io.StringIO(f"date,n,{headings}\n2030-05-01,800,45,40,360,320\n"))
    assert table.shares.to_dict("records") == [{"Red": 0.45, "Blue": 0.4}]


@pytest.mark.parametrize(
    "headings",
    ["Fieldwork from,Fieldwork to", "Fieldwork began,Fieldwork ended", "field_start_date,field_end_date"],
)
def test_a_poll_is_unknown_until_its_fieldwork_ends(headings, clean_forecast):
    text = CLEAN_TEXT.replace("start,end", headings)
    assert_same(forecast_text(text), clean_forecast)
    assert forecast_text(text, as_of="2030-05-21").polls == 2


@pytest.mark.parametrize("name", ["Fine Gael", "Place Publique"])
def test_a_partys_shares_are_not_taken_for_dates(name):
    assert read_polls(io.StringIO(f"date,{name},Red\n2030-05-01,21.5,40\n")).candidates == [name, "Red"]


def test_a_year_column_may_give_only_the_election():
    text = "Year,Date,Red,Blue\n2030,1/14 - 1/16,45,40\n2030,12/30 - 1/2,44,41\n2030,12/14 - 12/18,43,42\n"
    assert forecast_text(text).used.polls["end"].astype(str).tolist() == [
        "2029-12-18",
        "2030-01-02",
        "2030-01-16",
    ]


def build_weekly_polls(**shares):
    table = pd.DataFrame(shares)
    return table.assign(date=pd.date_range(end="2030-05-25", periods=len(table), freq="W")).to_csv(
        index=False
    )


def test_the_last_polls_say_who_has_entered_or_left():
    entered = build_weekly_polls(Red=[40] * 20, Blue=[38] * 20, Green=[None] * 15 + [9] * 5)
    assert forecast_text(entered).candidates.index.tolist() == ["Red", "Blue", "Green", "Others"]
    left = build_weekly_polls(
        Red=[30] * 15 + [48] * 5, Blue=[25] * 15 + [42] * 5, Green=[38] * 15 + [None] * 5
    )
    assert forecast_text(left).candidates.index.tolist() == ["Red", "Blue"]
    just_left = build_weekly_polls(Red=[30] * 9 + [48], Blue=[25] * 9 + [42], Green=[38] * 9 + [None])
    with pytest.raises(InputError, match=r"'Red', 'Blue', 'Green', 'Others'] .*'Red', 'Blue'] "):
        forecast_text(just_left)


def test_a_duel_without_a_leader_is_another_match_up():
    duels = {"Red": [48, 47, None], "Blue": [44, None, 45], "Green": [None, 41, 42]}
    with pytest.raises(InputError, match=r"'Red', 'Blue'] .*'Red', 'Green'] .*'Blue', 'Green'"):
        forecast_text(build_weekly_polls(**duels))
    result = forecast_text(
        build_weekly_polls(Red=[*duels["Red"], 44], Blue=[*duels["Blue"], 40], Green=[*duels["Green"], 9]),
        candidates="Red,Blue,Green",
    )
    assert result.used.left_out == {"about other candidates": 2}
    assert result.share["Green"] == pytest.approx(9 / 93, abs=0.01)


def test_a_share_that_lost_a_digit_is_refused():
    with pytest.raises(InputError, match=r"row 5, Red has 4\.4% where nearby polls give 43%"):
        forecast_text(build_weekly_polls(Red=[44, 43, 45, 4.4], Blue=[40, 41, 40, 42]))


def test_any_column_may_tell_a_long_tables_questions_apart():
    rows = [
        f"2030-05-01,{ballot},{name},{share}"
        for name, ballot, share in [
            ("Red", "Mayor", 45),
            ("Red", "Council", 30),
            ("Blue", "Mayor", 40),
            ("Blue", "Council", 50),
        ]
    ]
    result = forecast_text("\n".join(["date,Ballot,candidate,share", *rows]), where={"Ballot": "Council"})
    assert result.used.shares.to_dict("records") == [{"Red": 0.3, "Blue": 0.5}]


def test_a_workbook_with_a_glossary_and_two_sheets_of_polls(tmp_path, clean_forecast, cli):
    polls, path = pd.read_csv(io.StringIO(CLEAN_TEXT)), tmp_path / "book.xlsx"
    glossary = pd.DataFrame({"Heading": [*polls, "n", "date"], "Meaning": "as it says"})
    with pd.ExcelWriter(path) as workbook:
        glossary.to_excel(workbook, sheet_name="About", index=False)
        polls.to_excel(workbook, sheet_name="North", index=False)
    assert_same(forecast(path, "2030-06-01"), clean_forecast)
    with pd.ExcelWriter(path, mode="a") as workbook:
        polls.head(2).to_excel(workbook, sheet_name="South", index=False)
    with pytest.raises(InputError, match=r"sheet='North'; sheet='South'"):
        forecast(path, "2030-06-01")
    assert "from 2 polls" in cli("forecast", path, "--election-day", "2030-06-01", "--sheet", "South").out
