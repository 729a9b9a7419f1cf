"""The poll view's calculation: read the table, forecast, and test the forecast against fake news."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from doxa.config.polls import PollTableSchema
from doxa.core.errors import InputError
from doxa.core.formatting import format_probability
from doxa.core.interface import format_parameter
from doxa.explorer.fields import AUTOMATIC, FileReference
from doxa.explorer.results import Action, Message, Result, Table
from doxa.explorer.script import Expression, Script, wrap_builtin
from doxa.explorer.state import State
from doxa.polls import (
    ROLES,
    Forecast,
    RacesForecast,
    RunoffForecast,
    SeatsForecast,
    export,
    formatting,
    read_headings,
)
from doxa.polls.model.likelihood import DAYS_PER_YEAR
from doxa.polls.races import formatting as races_formatting

EXAMPLES = {"referendum": "EXAMPLE_POLLS", "parties": "EXAMPLE_PARTY_POLLS", "states": "EXAMPLE_STATE_POLLS"}
"""The name in `doxa.polls` of each built-in table."""
LEFT_OUT = "(none)"
_MAX_NAMES = 30
_INTERVAL = "The result lies in its 90% interval in nine of ten elections, if the model holds."


@dataclass(frozen=True)
class ForecastData:
    """What the poll view draws."""

    result: export.AnyForecast
    timing: pd.Series | None = None
    """The runner-up's probability, by the day on which the stress test's story is released."""
    worst_day: pd.Timestamp | None = None


def compute_results(script: Script, state: State, context: Expression) -> Iterator[Result]:
    """Yield the forecast of the vote, and of seats, races or a run-off if the settings ask for one."""
    settings, values = state.settings, state.get_schema_values()
    if not isinstance(settings.polls, FileReference):
        if state.description == state.view.description:
            state.description += " These polls are synthetic."
        values["polls"] = wrap_builtin(str)(
            getattr(script.import_module("doxa").polls, EXAMPLES[settings.polls])
        )
    values["columns"] = _read_columns(script, state, context, values) or None
    result = script.assign("result", state.assign_model(script, values).build(context)())
    script.print_value(result)
    built = script.evaluate(result)
    if isinstance(built, RacesForecast):
        yield _describe_races(script, result, settings.peak_days)
        return
    vote = {SeatsForecast: result.forecast, RunoffForecast: result.first_round}.get(type(built), result)
    forecast = script.assign("forecast", vote)
    yield _describe_vote(script, forecast, built, settings.peak_days)


def _read_columns(
    script: Script, state: State, context: Expression, values: dict[str, Any]
) -> dict[str, Any]:
    """Fill the menus of columns, and return the choices that this table has. Ask for a missing day."""
    built, name = script.evaluate(context), script.evaluate(wrap_builtin(str)(values["polls"]))
    options = {key: values[key] for key in ("sheet", "encoding") if key in values}
    headings = built.files.get_or_compute(
        "headings", repr((name, options)), lambda: read_headings(built.files.open(name), **options)
    )
    choices = [(LEFT_OUT, "Leave out"), *((heading, heading) for heading in headings)]
    state.options = {role: [("", AUTOMATIC), *choices] for role in ROLES}
    chosen = {role: heading for role in ROLES if (heading := getattr(state.settings, role))}
    if absent := {role: heading for role, heading in chosen.items() if heading not in [LEFT_OUT, *headings]}:
        names = " or ".join(map(repr, absent.values()))
        text = f"This table has no column {names}, so that choice has no effect."
        state.warnings.append(Message(text, [Action("Remove it", "setValues", [dict.fromkeys(absent)])]))
    columns = {
        role: None if text == LEFT_OUT else text for role, text in chosen.items() if role not in absent
    }
    reader = {key: value for key, value in values.items() if key in PollTableSchema.model_fields}
    schema = PollTableSchema.parse_table(reader | {"columns": columns or None})
    table = schema.read_polls(built, name, state.settings.election_day)
    for role in ROLES:
        if role not in columns:
            state.options[role][0] = (
                "",
                f"{table.columns[role]} (recognised)" if role in table.columns else "None found",
            )
    if state.settings.election_day is None and "races" not in values:
        found = "; ".join(f"{state.fields[role].label}: {heading}" for role, heading in table.columns.items())
        raise InputError(
            f"Enter the {format_parameter('election_day')}. These columns were recognised, and can be "
            f"corrected under Columns.\n{found}.\nCandidates: {', '.join(table.candidates[:_MAX_NAMES])}.",
            "election_day",
        )
    return columns


def _build_table(title: str, row_heading: str, table: formatting.TextTable, caption: str = "") -> Table:
    return Table(title, [row_heading, *table.headings[1:]], table.rows, caption)


def _list_notes(facts: dict[str, Any]) -> list[str]:
    return [f"From {formatting.format_basis(facts)}.", *formatting.list_remarks(facts)]


def _describe_vote(
    script: Script, forecast: Expression, result: export.AnyForecast, peak_days: int
) -> Result:
    vote: Forecast = script.evaluate(forecast)
    facts = vote.overview
    stress = script.assign("stress", forecast.stress_test(peak_days=peak_days))
    test = script.evaluate(stress)
    script.add_fact("Polls used", forecast.polls, ",")
    script.add_fact(
        "Swing that draws them level",
        stress.swing,
        ".1%",
        f"How far unseen fake news must move the gap between {test.favourite} and {test.challenger}.",
    )
    script.add_fact(
        "Worst day for fake news", stress.release, "%Y-%m-%d", "A story released then has the most effect."
    )
    timing_curve = script.import_module("doxa").election.timing_curve
    curve = script.evaluate(
        script.assign("timing", timing_curve(forecast.race, stress.news)[test.challenger])
    )
    days = vote.election_day - pd.to_timedelta((vote.race.horizon - curve.index) * DAYS_PER_YEAR, "D")
    timing = curve.set_axis(days)
    favourite = vote.win_probability.idxmax()
    headline = (
        f"{favourite} is the favourite: its chance of the most votes on {vote.election_day.date()} is "
        f"{format_probability(vote.win_probability[favourite])}."
    )
    if filters := formatting.format_filters(vote.used.filters):
        headline += f" This is for {filters}."
    if vote.request.candidates is not None:
        headline += f" Shares are of {facts['shares_of']}."
    scope = f"{formatting.format_scope(facts)} {_INTERVAL}"
    tables = [_build_table("Final shares", "Candidate", formatting.tabulate_candidates(facts), scope)]
    tables += _tabulate_outcome(result)
    data = ForecastData(result, timing, test.release)
    return Result(headline, data, _join_data(result, vote, timing), _list_notes(facts), tables=tables)


def _tabulate_outcome(result: export.AnyForecast) -> list[Table]:
    if isinstance(result, RunoffForecast):
        facts = result.facts()
        remarks = " ".join(formatting.list_runoff_remarks(facts))
        return [
            _build_table("Two rounds", "Candidate", formatting.tabulate_rounds(facts), remarks),
            _build_table("Run-offs", "Pair", formatting.tabulate_pairings(facts)),
        ]
    if not isinstance(result, SeatsForecast):
        return []
    facts = result.overview
    rules = f"{formatting.format_seat_rules(facts['rules'])} {formatting.format_simulation(facts)}"
    tables = [_build_table("Seats", "Party", formatting.tabulate_parties(facts), rules)]
    if facts["coalitions"]:
        majority = f"A majority is {result.majority:,} seats."
        tables.append(
            _build_table("Coalitions", "Coalition", formatting.tabulate_coalitions(facts), majority)
        )
    return tables


def _join_data(result: export.AnyForecast, vote: Forecast, timing: pd.Series) -> pd.DataFrame:
    """Return the trend, the forecast, any outcome and the stress curve, by date and candidate."""
    trend = vote.trend.stack(future_stack=True).rename_axis(["date", "candidate"]).reset_index()
    final = {"forecast": vote.candidates}
    if isinstance(result, SeatsForecast):
        final |= {"seats": result.parties, "coalition": result.coalitions}
    elif isinstance(result, RunoffForecast):
        final["runoff"] = result.candidates
    parts = [trend.assign(kind="trend")]
    parts += [
        table.rename_axis("candidate").reset_index().assign(kind=kind, date=vote.election_day)
        for kind, table in final.items()
        if len(table)
    ]
    curve = {"date": timing.index.round("s"), "candidate": timing.name, "win_probability": timing.to_numpy()}
    return pd.concat([*parts, pd.DataFrame(curve).assign(kind="stress")]).set_index(["date", "candidate"])


def _describe_races(script: Script, result: Expression, peak_days: int) -> Result:
    forecast: RacesForecast = script.evaluate(result)
    facts = forecast.overview
    script.add_fact("Polls used", result.polls, ",")
    script.add_fact("Chance of a tie", result.tie_probability, ".1%", "Both sides get the same total.")
    stress = script.assign("stress", result.stress_test(peak_days=peak_days))
    script.print_value(stress)
    probabilities = forecast.candidates["win_probability"]
    headline = (
        f"{probabilities.idxmax()} is the favourite on {forecast.election_day.date()}, with a chance of "
        f"{format_probability(probabilities.max())}."
    )
    conditions = races_formatting.list_conditions(facts)
    caption = f"{races_formatting.format_majority(facts)} {_INTERVAL}"
    totals = _build_table("Totals", "Side", races_formatting.tabulate_totals(facts), caption)
    actions = [Action("Remove the assumed winners", "setValues", [{"given": None}])] * len(conditions)
    tables = [totals._replace(actions=actions), _tabulate_races(forecast, facts)]
    notes = [f"Stress test: {script.evaluate(stress)}", *races_formatting.list_method_remarks(facts)]
    data = export.tabulate_result(forecast)
    return Result(
        " ".join([*conditions, headline]),
        ForecastData(forecast),
        data.set_index(data.columns[0]),
        [*notes, *_list_notes(facts)],
        tables=tables,
    )


def _tabulate_races(forecast: RacesForecast, facts: dict[str, Any]) -> Table:
    """Return the table of races, with a button to assume each winner."""
    table, sides = races_formatting.tabulate_races(facts), forecast.totals.columns[:2]
    keys = {
        heading: race
        for race, row in facts["races"].items()
        for heading in (row["name"], f"{row['name']} ({row['weight']})")
    }
    rows = [
        [*row, [Action(side, "assumeWinner", [keys[row[0]], side]) for side in sides]] for row in table.rows
    ]
    explanation = "The tipping point is the race that completes the winner's majority."
    caption = f"{races_formatting.format_race_caption(facts)} {explanation}"
    return Table("Races", ["Race", *table.headings[1:], "Assume a win for"], rows, caption)
