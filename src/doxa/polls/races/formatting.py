"""Format a forecast of many races as text. Each function takes plain data."""

import math

from doxa.core.formatting import format_count, format_probability, wrap_paragraph
from doxa.core.interface import format_parameter
from doxa.polls.formatting import (
    Facts,
    TextTable,
    format_basis,
    format_item_timing,
    format_scope,
    format_simulation,
    format_table,
    list_remarks,
)
from doxa.polls.selection.notes import join_names

_PREVIEW_RACES = 12
_HEADINGS = {"lean": "presidential_lean"}


def format_races(facts: Facts, stress_test: Facts | None = None) -> str:
    """Return a forecast as text for a terminal, with its stress test if that is given."""
    table = tabulate_races(facts)
    hidden_count = len(table.rows) - _PREVIEW_RACES
    findings = [f"Stress test: {format_races_stress_test(stress_test)}"] if stress_test else []
    return "\n".join(
        [
            wrap_paragraph(f"Forecast for {facts['election_day']}, from {format_basis(facts)}."),
            *map(wrap_paragraph, [format_scope(facts), *list_conditions(facts)]),
            "",
            format_table(tabulate_totals(facts)),
            "",
            wrap_paragraph(format_majority(facts)),
            "",
            wrap_paragraph(format_race_caption(facts)),
            format_table(table._replace(rows=table.rows[:_PREVIEW_RACES])),
            *[f"  and {hidden_count:,} more"] * (hidden_count > 0),
            "",
            *map(wrap_paragraph, [*findings, *list_method_remarks(facts), *list_remarks(facts)]),
        ]
    )


def list_conditions(facts: Facts) -> list[str]:
    """Return a sentence on the races whose winner is given, if there are any."""
    winners = {facts["races"][race]["name"]: winner for race, winner in facts["given"].items()}
    return [format_conditions(winners)] if winners else []


def format_conditions(winners: dict[str, str]) -> str:
    """Return a sentence on the assumed winner of each race."""
    return f"Given a win {' and '.join(f'for {winner} in {race}' for race, winner in winners.items())}."


def tabulate_totals(facts: Facts) -> TextTable:
    """Return each side's probability of winning, and its total."""
    rows = [
        [
            name,
            format_probability(row["win_probability"]) if index < 2 else "",
            f"{row['total']:.{0 if facts['size'] > 150 else 1}f}",
            f"{row['low']} to {row['high']}",
        ]
        for index, (name, row) in enumerate(facts["candidates"].items())
    ]
    return TextTable(["", "Wins", facts["unit"].capitalize(), "90% interval"], rows)


def format_majority(facts: Facts) -> str:
    """Return sentences on the majority, the continuing seats, a tie and the national vote."""
    sentences = [f"A majority is {facts['majority']:,} of {facts['size']:,} {facts['unit']}."]
    if continuing := [f"{name} {count:,}" for name, count in facts["continuing"].items() if count]:
        sentences.append(f"Continuing or uncontested: {', '.join(continuing)}.")
    sides = list(facts["candidates"])
    if facts["size"] % 2 == 0 or len(sides) > 2:
        sentences.append(f"The chance of a tie is {_format_small_probability(facts['tie_probability'])}.")
    if facts["tie_winner"] is not None:
        outright = format_probability(facts["candidates"][facts["tie_winner"]]["majority_probability"])
        sentences.append(
            f"{facts['tie_winner']} also wins with exactly half, and has a majority in {outright}."
        )
    if len(sides) > 2:
        undecided = 1 - sum(row["win_probability"] for row in list(facts["candidates"].values())[:2])
        sentences.append(f"The chance that neither side wins alone is {format_probability(undecided)}.")
    sentences += [
        f"In the national vote, {sides[0]} has {row['share']:.1%} ({row['low']:.1%} to {row['high']:.1%}), "
        f"and is ahead with a chance of {format_probability(row['win_probability'])}."
        for row in facts["races"].values()
        if row["national"]
    ]
    return " ".join(sentences)


def format_race_caption(facts: Facts) -> str:
    """Return a sentence that introduces the table of races."""
    first = next(iter(facts["candidates"]))
    return f"Chances and shares are those of {first}. The likeliest tipping points are first."


def tabulate_races(facts: Facts) -> TextTable:
    """Return the races, in descending order of their probability of being the tipping point."""
    races = [row for row in facts["races"].values() if not row["national"]]
    races.sort(key=lambda row: (-row["tipping_probability"], abs(row["win_probability"] - 0.5)))
    has_weights = any(row["weight"] != 1 for row in races)
    rows = [
        [
            f"{row['name']} ({row['weight']})" if has_weights else row["name"],
            format_probability(row["win_probability"]),
            f"{row['share']:.1%}",
            f"{row['low']:.1%} to {row['high']:.1%}",
            format_probability(row["tipping_probability"]),
            f"{row['polls']:,}",
        ]
        for row in races
    ]
    return TextTable(["", "Wins", "Share", "90% interval", "Tipping point", "Polls"], rows)


def list_method_remarks(facts: Facts) -> list[str]:
    """Return sentences on the model, its inputs and its constants."""
    is_presidential = facts["model"] == "presidential"
    inputs = [
        _HEADINGS.get(name, name) for name in facts["fundamentals"] if name == "lean" or not is_presidential
    ]
    remarks = [
        f"Fundamentals: {', '.join(inputs)}, where a positive value favours {facts['positive_side']}."
        if inputs
        else "The races have no fundamentals, so one without polls gets a wide interval around the others."
    ]
    if unpolled := [
        row["name"] for row in facts["races"].values() if not row["polls"] and not row["national"]
    ]:
        names = f": {join_names(unpolled)}" * (len(unpolled) <= _PREVIEW_RACES)
        remarks.append(f"No poll of {format_count(len(unpolled), 'race')}{names}.")
    if len(facts["offices"]) > 1:
        offices = ", ".join(facts["offices"])
        remarks.append(f"The total mixes offices ({offices}); {format_parameter('where')} can select one.")
    origin = (
        "were fitted to US elections up to 2016" if facts["has_us_constants"] else "are the calibration's"
    )
    return [*remarks, f"The model's constants {origin}. {format_simulation(facts)}"]


def format_races_stress_test(facts: Facts) -> str:
    """Return sentences on a stress test."""
    if math.isnan(facts["national_swing"]):
        return "No result of these races would change the favourite, so neither would fake news."
    text = (
        f"To make {facts['challenger']} the favourite instead of {facts['favourite']}, fake news that no "
        f"poll has seen would have to move the gap between them by {100 * facts['national_swing']:.1f} "
        "points in every close race."
    )
    if facts["relative_cost"] < 1:
        targets = list(facts["targets"].values())
        text += (
            f" Aimed only at {join_names([row['name'] for row in targets])}, it would have to move the "
            f"gap by {100 * max(row['swing'] for row in targets):.1f} points, but would take "
            f"{facts['relative_cost']:.0%} as much fake news in all."
        )
    return f"{text} {format_item_timing(facts)}"


def _format_small_probability(probability: float) -> str:
    return (
        "<0.1%"
        if probability < 0.001
        else f"{probability:.1%}"
        if probability < 0.1
        else f"{probability:.0%}"
    )
