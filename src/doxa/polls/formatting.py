"""Format forecasts, scans, stress tests and backtests as text. Each function takes plain data."""

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from doxa.core.formatting import format_count, format_probability, wrap_paragraph
from doxa.core.interface import format_parameter
from doxa.core.intervals import Estimate
from doxa.outcomes import OTHERS
from doxa.polls.parsing.answers import Kind

Facts = Mapping[str, Any]
"""What a result's `facts` method returns, or `Forecast.overview`."""

_MAX_RELIABLE_HORIZON = dt.timedelta(days=365)
_PREVIEW_ANSWERS = 12
_MAX_LISTED_LINES = 8
_MAX_THRESHOLDS = 3
_MODEL_REMARKS = {
    "fundamentals": "The races' fundamentals were used, with coefficients learnt from earlier elections.",
    "presidential": "Races with electoral votes were forecast jointly. That model's constants are fixed, and "
    "were fitted to the US elections of 2008 to 2016, so scores on those are in sample.",
}
_METHOD_NAMES = {
    "sainte_lague": "Sainte-Laguë",
    "dhondt": "D'Hondt",
    "hare": "the Hare quota",
    "hagenbach_bischoff": "the Hagenbach-Bischoff quota",
}


class TextTable(NamedTuple):
    """Formatted cells, for a terminal or a page. The first column holds names, and the others numbers."""

    headings: list[str]
    rows: list[list[str]]


def format_table(table: TextTable) -> str:
    """Return a table with aligned columns."""
    lines = [table.headings, *table.rows]
    first_width, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join(["", name.ljust(first_width), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in lines
    )


def format_forecast(facts: Facts, stress_test: Facts | None = None, outcome: str = "") -> str:
    """Return a forecast as text for a terminal, with any stress test and any text on its `outcome`."""
    findings = [f"Stress test: {format_stress_test(stress_test)}"] if stress_test else []
    findings.append(
        f"Information rate: {Estimate(**facts['rate']):.2f} per root year."
        + f" Error shared by all polls: {facts['shared_error']:.3f}." * (not facts["party_errors"])
    )
    return "\n".join(
        [
            wrap_paragraph(f"Forecast for {facts['election_day']}, from {format_basis(facts)}."),
            wrap_paragraph(format_scope(facts)),
            "",
            format_table(tabulate_candidates(facts)),
            "",
            *[outcome, ""] * bool(outcome),
            *map(wrap_paragraph, [*findings, *list_remarks(facts)]),
        ]
    )


def format_basis(facts: Facts) -> str:
    """Return a phrase on a forecast's polls: their number, source, filters and dates."""
    filters = f" where {format_filters(facts['filters'])}" if facts["filters"] else ""
    fieldwork = f"{facts['first_poll']} to {facts['last_poll']}"
    return f"{format_count(facts['polls'], 'poll')} in {facts['source']}{filters}, taken from {fieldwork}"


def format_scope(facts: Facts) -> str:
    """Return sentences on a forecast's population and on the denominator of its shares."""
    return f"Population: {facts['population']}. Shares are of {facts['shares_of']}."


def list_remarks(facts: Facts) -> list[str]:
    """Return sentences on how the table was read, and on anything that limits the forecast."""
    remarks = [
        *_format_party_errors(facts),
        f"Polls published from {facts['since']} to {facts['as_of']} were eligible.",
        _format_columns(facts["columns"]),
        *_format_left_out(facts["left_out"]),
        *facts["notes"],
    ]
    if pd.Timestamp(facts["election_day"]) - pd.Timestamp(facts["last_published"]) > _MAX_RELIABLE_HORIZON:
        remarks.append("The election is over a year after the last poll; leads that old usually shrink.")
    return remarks


def tabulate_candidates(facts: Facts) -> TextTable:
    """Return each candidate's win probability, share and interval, in order of share."""
    candidates = sorted(facts["candidates"].items(), key=lambda item: (item[0] == OTHERS, -item[1]["share"]))
    rows = [
        [
            name,
            "" if name == OTHERS else format_probability(row["win_probability"]),
            f"{row['share']:.1%}",
            f"{row['low']:.1%} to {row['high']:.1%}",
        ]
        for name, row in candidates
    ]
    return TextTable(["", "Most votes", "Share", "90% interval"], rows)


def format_simulation(facts: Facts) -> str:
    """Return a sentence on the number of draws and their seed."""
    return f"From {format_count(facts['draws'], 'draw')}, seed {facts['seed']}."


def format_seats(facts: Facts, stress_test: Facts | None = None) -> str:
    """Return a forecast of seats as text for a terminal, with its stress test if that is given."""
    tables = [tabulate_parties(facts), *[tabulate_coalitions(facts)] * bool(facts["coalitions"])]
    findings = (
        [f"Stress test of the seats: {' '.join(format_seats_stress_test(stress_test))}"]
        if stress_test
        else []
    )
    introduction = wrap_paragraph(f"{format_seat_rules(facts['rules'])} {format_simulation(facts)}")
    return "\n\n".join([introduction, *map(format_table, tables), *map(wrap_paragraph, findings)])


def format_seat_rules(rules: Facts) -> str:
    """Return a sentence on a chamber's rules."""
    parts = [f"{format_count(rules['seats'], 'seat')} by {_METHOD_NAMES[rules['method']]}, in one district"]
    parts += [f"first divisor {rules['first_divisor']:g}"] * (rules["first_divisor"] != 1)
    parts.append(f"threshold {100 * rules['threshold']:.3g}%" if rules["threshold"] else "no threshold")
    parts += [f"exempt: {', '.join(map(str, rules['exempt']))}"] * bool(rules["exempt"])
    minimums = [f"{party} {count}" for party, count in rules["constituency_seats"].items()]
    parts += [f"constituency seats: {', '.join(minimums)}"] * bool(minimums)
    return "; ".join(parts) + "."


def tabulate_parties(facts: Facts) -> TextTable:
    """Return each party's seats, and its probabilities of passing a threshold and of a majority alone."""
    columns = {"threshold_probability": "Passes threshold"} if facts["rules"]["threshold"] else {}
    if any(row["majority_probability"] >= 0.01 for row in facts["parties"].values()):
        columns["majority_probability"] = "Majority"
    return _tabulate_seats(facts["parties"], columns)


def tabulate_coalitions(facts: Facts) -> TextTable:
    """Return each coalition's seats and its probability of a majority."""
    return _tabulate_seats(facts["coalitions"], {"majority_probability": "Majority"})


def format_seats_stress_test(facts: Facts) -> list[str]:
    """Return a sentence on each majority, and on the nearest thresholds that are in doubt."""
    majorities = [row for row in facts["outcomes"] if row["outcome"] == "majority"]
    thresholds = [row for row in facts["outcomes"] if row["outcome"] == "threshold"]
    thresholds = [row for row in thresholds if row["probability"] <= 0.99][:_MAX_THRESHOLDS] or thresholds[:1]
    sentences = [
        (
            f"To cost {row['subject']} its majority"
            if row in majorities
            else f"To push {row['subject']} under the threshold"
        )
        + f", fake news {row['direction']} {row['party']} would have to move that party's share by "
        f"{100 * abs(row['swing']):.1f} points."
        for row in [*majorities, *thresholds]
    ]
    if not sentences:
        return ["No majority or threshold is more likely than not, so there is none to overturn."]
    return [*sentences, f"That makes the outcome an even bet. {format_item_timing(facts)}"]


def format_runoff(facts: Facts) -> str:
    """Return a forecast of two rounds as text for a terminal."""
    introduction, *remarks = list_runoff_remarks(facts)
    tables = map(format_table, [tabulate_rounds(facts), tabulate_pairings(facts)])
    return "\n\n".join([wrap_paragraph(introduction), *tables, *map(wrap_paragraph, remarks)])


def list_runoff_remarks(facts: Facts) -> list[str]:
    """Return a sentence on the rule, and one on the unpolled pairings if they have any probability."""
    remarks = [
        f"Unless a candidate has over {100 * facts['outright_share']:.3g}%, the two leaders meet on "
        f"{facts['runoff_day']}. {format_simulation(facts)}"
    ]
    if facts["unknown_probability"]:
        remarks.append(
            "The chance of a run-off that no poll asks about is "
            f"{format_probability(facts['unknown_probability'])}. "
            "Its outcome is unknown, so a range runs from losing every such run-off to winning it."
        )
    return remarks


def tabulate_rounds(facts: Facts) -> TextTable:
    """Return each candidate's probabilities of qualifying, of winning outright, and of winning overall."""
    rows = []
    for name, row in sorted(facts["candidates"].items(), key=lambda item: -item[1]["qualify_probability"]):
        bounds = row["win_probability"], row["win_probability"] + row["unknown_probability"]
        first_round = map(format_probability, [row["qualify_probability"], row["outright_probability"]])
        rows.append([name, *first_round, " to ".join(dict.fromkeys(map(format_probability, bounds)))])
    return TextTable(["", "Qualifies", "Wins outright", "Wins overall"], rows)


def tabulate_pairings(facts: Facts) -> TextTable:
    """Return the run-offs that are polled or have a probability of 1%, with the favourite in each."""
    rows = []
    for row in facts["pairings"]:
        probability = row["win_probability"]
        name = row["first" if probability >= 0.5 else "second"]
        favourite = f"{name} {format_probability(max(probability, 1 - probability))}"
        if row["polls"] or row["probability"] >= 0.01:
            pair = f"{row['first']} against {row['second']}"
            rows.append(
                [
                    pair,
                    format_probability(row["probability"]),
                    favourite if row["polls"] else "unknown",
                    str(row["polls"]),
                ]
            )
    return TextTable(["Run-off", "Chance", "Favourite", "Polls"], rows)


def format_filters(filters: dict[str, list[str]]) -> str:
    """Return filters as `state = Ohio and round = 1 or 2`."""
    return " and ".join(
        f"{heading} = {' or '.join(value or 'blank' for value in values)}"
        for heading, values in filters.items()
    )


def format_stress_test(facts: Facts) -> str:
    """Return sentences on a stress test."""
    return (
        f"To make {facts['challenger']} the favourite instead of {facts['favourite']}, fake news that no "
        f"poll has seen would have to move the gap between them by {100 * facts['swing']:.1f} points. "
        + format_item_timing(facts)
    )


def format_item_timing(facts: Facts) -> str:
    """Return a sentence on the day of release in a stress test."""
    return f"For an item that peaks after {facts['peak_days']:g} days, the worst time is {facts['release']}."


def format_scan(facts: Facts) -> str:
    """Return sentences on a scan's finding and its power."""
    movement = f"{facts['points']:.1f} points towards {facts['towards']} from {facts['onset']}"
    test = f"score {facts['score']:.2f}, threshold {facts['threshold']:.2f}, seed {facts['seed']}"
    finding = (
        f"The polls moved unusually: {movement} ({test}). True news moves polls in the same way, so this "
        "is not proof of fake news."
        if facts["unusual"]
        else f"No unusual movement: the most marked, {movement}, is within chance ({test})."
    )
    power = ", ".join(f"{power:.0%} at {points} points" for points, power in facts["power"].items())
    return (
        f"{finding} The chance of detecting an item that peaks after {facts['peak_days']:g} days is {power}."
    )


def format_backtest(facts: Facts, candidates: Sequence[str]) -> str:
    """Return a backtest's scores as text for a terminal."""
    calibration, timing = facts["calibration"], _format_timing(facts["days_before"])
    lines = [
        f"{' against '.join(candidates)} in {facts['races']:,} races, forecast {timing}: "
        f"{facts['scored']:,} scored, {facts['without_result']:,} with no result, "
        f"{facts['without_polls']:,} with no poll yet. Shares are of these two candidates' votes."
    ]
    if facts["scored"]:
        lines += [
            f"Brier score {facts['brier']:.4f}, log loss {facts['log_loss']:.3f}. "
            f"The 90% intervals held {facts['coverage']:.1%} of the results.",
            *(
                f"On the {row['races']:,} races with a {name!r} probability: "
                f"Brier score {row['brier']:.4f} against its {row['their_brier']:.4f}."
                for name, row in facts["comparisons"].items()
            ),
            f"Learnt: shared error {calibration['shared_error']:.3f}, "
            f"partisan lean {calibration['partisan_lean']:.3f}.",
        ]
    lines += [_MODEL_REMARKS[model] for model in facts["models"] if model in _MODEL_REMARKS]
    if count := facts["scored_without_polls"]:
        lines.append(f"The scores include {format_count(count, 'race')} with no poll.")
    return "\n".join(map(wrap_paragraph, [*lines, *_format_left_out(facts["left_out"]), *facts["notes"]]))


def format_party_backtest(facts: Facts) -> str:
    """Return the scores of a backtest of three or more parties as text for a terminal."""
    constants, unscored_count = (
        facts["calibration"]["parties"],
        facts["races"] - facts["scored"] - facts["without_forecast"],
    )
    lines = [
        f"{format_count(facts['races'], 'election')}, forecast {_format_timing(facts['days_before'])}: "
        f"{facts['scored']:,} scored, {unscored_count:,} with too few results or polls, "
        f"{facts['without_forecast']:,} with no forecast. Scores are of shares among the parties with a "
        "result."
    ]
    if facts["scored"]:
        lines += [
            f"Mean absolute error {100 * facts['mean_absolute_error']:.2f} points, against "
            f"{100 * facts['baseline_error']:.2f} for the mean of the latest polls. The 90% intervals held "
            f"{facts['coverage']:.1%} of the results, with an interval score of "
            f"{100 * facts['interval_score']:.1f} points.",
            f"Learnt: error {constants['error']:.3f}, drift {constants['drift']:.3f}, "
            f"reversion {constants['reversion']:.2f}.",
        ]
    return "\n".join(map(wrap_paragraph, [*lines, *_format_left_out(facts["left_out"]), *facts["notes"]]))


def format_description(facts: Facts) -> str:
    """Return the result of `describe_polls` as text for a terminal."""
    lines = [
        f"Poll table: {format_count(facts['questions'], 'question')} in {facts['source']}.",
        _format_columns(facts["columns"]),
    ]
    for kind in Kind:
        if names := [name for name, value in facts["answers"].items() if value == kind]:
            lines.append(f"Answers, {kind}: {', '.join(names)}.")
    if facts["unused_columns"]:
        lines.append(f"Not used: {', '.join(facts['unused_columns'])}.")
    if facts["question"]:
        lines.append(f"A forecast would stop here: {facts['question']}")
    else:
        lines.append(f"Line-up in {format_count(facts['polls'], 'poll')}: {', '.join(facts['lineup'])}.")
        lines.append(
            f"Filters: {format_filters(facts['filters']) or 'none'}. Population: {facts['population']}."
        )
    for reason, numbers in facts["left_out"].items():
        line_numbers = ", ".join(map(str, sorted(numbers)[:_MAX_LISTED_LINES])) + ", ..." * (
            len(numbers) > _MAX_LISTED_LINES
        )
        lines.append(f"Left out, {reason}: {format_count(len(numbers), 'row')} (line {line_numbers}).")
    return "\n".join([*map(wrap_paragraph, [*lines, *facts["notes"]]), *_format_rows(facts["first_rows"])])


def _format_timing(days_before: int) -> str:
    return f"{format_count(days_before, 'day')} before each election" if days_before else "on election day"


def _tabulate_seats(groups: Facts, probability_headings: dict[str, str]) -> TextTable:
    rows = [
        [
            str(name),
            f"{row['seats']:.0f}",
            f"{row['low']} to {row['high']}",
            *(format_probability(row[column]) for column in probability_headings),
        ]
        for name, row in sorted(groups.items(), key=lambda item: -item[1]["seats"])
    ]
    return TextTable(["", "Seats", "90% interval", *probability_headings.values()], rows)


def _format_party_errors(facts: Facts) -> list[str]:
    if not (errors := facts.get("party_errors")):
        return []
    origin = "47 parliamentary elections up to 2016" if errors["is_default"] else "the calibration"
    text = f"The intervals come from the errors of {origin}."
    if errors["previous"] is None:
        return [f"{text} Previous results would improve them; {format_parameter('previous')} gives those."]
    new = [name for name in facts["candidates"] if name not in [*errors["previous"], OTHERS]]
    return [f"{text} Previous results were used." + f" New, with wider errors: {', '.join(new)}." * bool(new)]


def _format_rows(rows: list[dict[str, Any]]) -> list[str]:
    if not rows:
        return []
    shares = pd.DataFrame([row["shares"] for row in rows]).iloc[:, :_PREVIEW_ANSWERS]
    polls = pd.DataFrame(rows).drop(columns="shares")
    polls["pollster"] = polls["pollster"].str[:20]
    polls["sample_size"] = polls["sample_size"].map("{:.0f}".format, na_action="ignore")
    preview = pd.concat([polls, shares.map("{:.1%}".format, na_action="ignore")], axis=1)
    return ["", preview.to_string(index=False, na_rep="")]


def _format_columns(columns: Mapping[str, str]) -> str:
    return f"Columns: {', '.join(f'{role}={heading}' for role, heading in columns.items())}."


def _format_left_out(counts: Mapping[str, int]) -> list[str]:
    reasons = ", ".join(f"{reason} ({count:,})" for reason, count in counts.items())
    return [f"Rows left out: {reasons}."] if counts else []
