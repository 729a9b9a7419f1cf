"""Determine who is in the race now, and which questions are about that line-up.

The functions take `shares` with a row for each question, in order of time.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from doxa.core.errors import InputError, build_choice_error
from doxa.core.interface import format_arguments
from doxa.io.tables import build_ambiguity_error, get_term, normalize_name, split_words
from doxa.outcomes import OTHERS
from doxa.polls.parsing.answers import (
    MIN_NOTABLE_SHARE,
    ROUNDING,
    Kind,
    classify_name,
    is_ambiguous_name,
    list_share_groups,
)
from doxa.polls.parsing.cells import MAX_TOTAL
from doxa.polls.parsing.columns import format_roles
from doxa.polls.parsing.table import PollTable

MAX_CANDIDATES = 20
MAJOR_SHARE = 0.2

RECENT_COUNT, LAST_COUNT = 20, 5
_RECENT_PERIOD = np.timedelta64(30, "D")
_MAX_STRAY_FRACTION = 0.15  # of the recent questions, which may be hypothetical match-ups
_MIN_TOTAL = 0.5


def resolve_candidates(requested: Sequence[str], table: PollTable) -> list[str]:
    """Return the table's name for each requested one: the same name, or the only one that shares its words.

    Any name for the other candidates together resolves to OTHERS.
    """
    known = [
        name for name, kind in table.kinds.items() if kind is not Kind.UNDECIDED or is_ambiguous_name(name)
    ]
    names = []
    for name in requested:
        matches = (
            [name]
            if name in known
            else [other for other in known if normalize_name(other) == normalize_name(name)]
        )
        if (table.kinds[matches[0]] if matches else classify_name(name)) is Kind.OTHERS:
            matches = [OTHERS]
        elif not matches and classify_name(name) in (Kind.STATISTIC, Kind.UNDECIDED):
            raise InputError(
                f"{name!r} is not a candidate. The candidates are: {', '.join(table.candidates[:15])}."
            )
        words = set(split_words(name))
        matches = matches or [
            other
            for other in known
            if (words <= set(split_words(other)) or set(split_words(other)) <= words)
            and classify_name(other) is classify_name(name)
        ]
        if len(matches) != 1:
            raise build_choice_error("candidate", name, known)
        names.append(matches[0])
    is_two_party = len(names) == 1 and table.kinds.get(names[0]) is Kind.TWO_PARTY
    if not is_two_party and (len(set(names)) < len(names) or len(set(names) - {OTHERS}) < 2):
        raise InputError(
            f"Name at least two different candidates, as in {format_arguments(candidates=['A', 'B'])}.",
            "candidates",
        )
    return names


def find_name(name: str, names: Iterable[str]) -> str | None:
    """Return the one of `names` that is spelled as `name`, or else the only one that shares its words."""
    names, words = list(names), set(split_words(name))
    matches = [other for other in names if normalize_name(other) == normalize_name(name)] or [
        other for other in names if words <= set(split_words(other)) or set(split_words(other)) <= words
    ]
    return name if name in names else matches[0] if len(matches) == 1 else None


def match_names(names: Sequence[str], others: Sequence[str]) -> dict[str, str]:
    """Pair `names` with `others` one to one, as `find_name` does. Equal spellings are paired first."""
    keys = set(map(normalize_name, others))
    matches: dict[str, str] = {}
    for name in sorted(names, key=lambda name: normalize_name(name) not in keys):
        if match := find_name(name, [other for other in others if other not in matches.values()]):
            matches[name] = match
    return {name: matches[name] for name in names if name in matches}


def require_candidates(table: PollTable) -> None:
    """Raise InputError if the table has neither two candidates nor a two-party share."""
    if len(table.candidates) < 2 and not table.list_answers(Kind.TWO_PARTY):
        raise InputError(
            f"Cannot find two candidates' shares. If they are among {', '.join(list(table.kinds)[:15])}, "
            f"name them with {format_arguments(candidates=['A', 'B'])}. If each row is one candidate, use "
            f"{format_roles('candidate', 'share')}."
        )


def list_default_answers(table: PollTable, answers: pd.DataFrame) -> list[str]:
    """Return the candidates, or the two-party shares if there are only those. Having both is ambiguous."""
    is_recent = answers.tail(RECENT_COUNT).notna().any()
    candidates = [name for name in table.candidates if is_recent[name]]
    if not (two_party := [name for name in table.list_answers(Kind.TWO_PARTY) if is_recent[name]]):
        return table.candidates or table.list_answers(Kind.TWO_PARTY)
    if len(candidates) < 2:
        return two_party
    raise build_ambiguity_error(
        f"{table.name} has both two-party shares and first preferences.",
        [
            ({"candidates": two_party}, "the two-party vote"),
            ({"candidates": [*candidates, *[OTHERS] * (len(candidates) > 2)]}, "first preferences"),
        ],
    )


def compute_levels(shares: pd.DataFrame) -> np.ndarray:
    """Return the median of each column's last five values, or 0 if it has none."""
    series = (column[~np.isnan(column)][-LAST_COUNT:] for column in shares.to_numpy().T)
    return np.array([np.median(values) if len(values) else 0.0 for values in series])


def drop_groupings(shares: pd.DataFrame) -> pd.DataFrame:
    """Drop a column `A + B`, from a cell that spans both, while the last polls still report A or B alone."""
    is_current = shares.tail(LAST_COUNT).notna().any()
    groupings = [
        name for name in shares.columns if " + " in name and any(map(is_current.get, name.split(" + ")))
    ]
    return shares.drop(columns=groupings) if groupings else shares


def infer_lineup(shares: pd.DataFrame) -> list[str]:
    """Return the candidates whom a third of the recent polls report, or whom the last polls all report."""
    is_reported, levels = shares.notna().to_numpy(), compute_levels(shares)
    recent, last = is_reported[-RECENT_COUNT:], is_reported[-LAST_COUNT:]
    is_usual = (recent.mean(axis=0) >= 1 / 3) & last.any(axis=0)
    is_newcomer = last[-2:].all(axis=0) & (levels >= MIN_NOTABLE_SHARE)
    indices = np.flatnonzero(is_usual | last.all(axis=0) | is_newcomer)
    largest = indices[np.argsort(-levels[indices], kind="stable")[: MAX_CANDIDATES - 1]]
    return shares.columns[np.sort(largest)].tolist()


def find_conflicts(shares: pd.DataFrame, lineup: list[str], min_rival_share: float) -> np.ndarray:
    """Mask the questions about another line-up.

    Such a question has no room for a major candidate whom it omits, or gives at least `min_rival_share` to
    candidates for whom the line-up's own questions have no room.
    """
    values, is_member = shares.to_numpy(), shares.columns.isin(lineup)
    is_absent = np.isnan(values[:, is_member])
    member_totals, rival_totals = (
        np.nansum(values[:, is_member], axis=1),
        np.nansum(values[:, ~is_member], axis=1),
    )
    absent_counts = is_absent.sum(axis=1)
    fullest = shares.loc[absent_counts <= absent_counts.min(), is_member]
    levels = compute_levels(fullest)
    absent_totals = is_absent @ np.where(levels > 0, levels, compute_levels(shares.loc[:, is_member]))
    is_conflict = (absent_totals >= MAJOR_SHARE) & (member_totals + rival_totals + absent_totals > MAX_TOTAL)
    is_conflict |= len(lineup) - absent_counts < 2
    is_pure = ~is_conflict & (rival_totals < min_rival_share / 2)
    if is_pure[~is_conflict][-RECENT_COUNT:].sum() > _MAX_STRAY_FRACTION * min(
        (~is_conflict).sum(), RECENT_COUNT
    ):
        pure_total = np.median(member_totals[is_pure][-LAST_COUNT:])
        is_conflict |= (rival_totals >= min_rival_share) & (pure_total + rival_totals > MAX_TOTAL)
    return is_conflict


def require_one_lineup(shares: pd.DataFrame, days: np.ndarray, is_conflict: np.ndarray) -> None:
    """Raise InputError if recent questions alternate between line-ups, or only the very last one differs."""
    is_recent = (np.arange(len(days)) >= len(days) - RECENT_COUNT) | (days >= days[-1] - _RECENT_PERIOD)
    conflicts = is_conflict[is_recent]
    if not conflicts.all():
        is_superseded = days[is_recent][conflicts] < days[is_recent][~conflicts][0]
        is_stray = conflicts.mean() <= _MAX_STRAY_FRACTION and not is_conflict[days == days[-1]].all()
        if is_superseded.all() or is_stray:
            return
    raise build_matchup_error(shares[is_recent], "The latest polls ask about several line-ups.")


def build_matchup_error(shares: pd.DataFrame, cause: str) -> InputError:
    """Build the error that lists each set of major candidates that is polled, the commonest first."""
    is_reported = shares.notna().to_numpy()
    matchups: dict[bytes, list[int]] = {}
    for row, is_major in enumerate(is_reported & (shares.median().to_numpy() >= MAJOR_SHARE / 2)):
        if is_reported[row].sum() > 1:
            matchups.setdefault(is_major.tobytes(), []).append(row)
    readings = []
    for rows in sorted(matchups.values(), key=len, reverse=True):
        names = shares.columns[is_reported[rows].mean(axis=0) > 0.5].tolist()
        readings.append(
            (
                {"candidates": [*names, *[OTHERS] * (len(names) > 2)]},
                f"in {len(rows):,} of {len(shares):,}",
            )
        )
    return build_ambiguity_error(cause, readings or [({"candidates": ["A", "B"]}, "")])


def require_complete_race(shares: pd.DataFrame, answers: pd.DataFrame) -> None:
    """Raise InputError unless the line-up's `shares`, with the other `answers`, sum to about 100% at most."""
    recent = shares.tail(RECENT_COUNT)
    total = np.median(np.nansum(recent.to_numpy(), axis=1))
    if (
        shares.shape[1] > 1
        and total <= MAX_TOTAL
        and answers.tail(RECENT_COUNT).sum(axis=1).median() >= _MIN_TOTAL
    ):
        return
    groups = list_share_groups(recent)
    raise build_ambiguity_error(
        f"The shares of {', '.join(shares.columns[:12]) or 'no column'} add up to {total:.0%}, "
        "so they are not one race.",
        [
            *(({"candidates": list(group)}, "") for group in groups),
            ({"candidates": ["A", "B"]}, "any of the columns"),
        ],
    )


def compute_others(
    table: PollTable, answers: pd.DataFrame, lineup: list[str]
) -> tuple[pd.Series | None, str]:
    """Return each question's share for all candidates outside the line-up, and a sentence on the remainder.

    The share is None if the recent polls give those candidates next to nothing.
    """

    def sum_answers(names: list[str]) -> tuple[np.ndarray, np.ndarray]:
        values = answers.to_numpy()[:, answers.columns.isin(names)]
        return np.nansum(values, axis=1), ~np.isnan(values).all(axis=1)

    members = sum_answers(lineup)[0]
    minor, has_minor = sum_answers([name for name in table.candidates if name not in lineup])
    reported, has_column = sum_answers(table.list_answers(Kind.OTHERS))
    # A column such as `Other/undecided` says no more than a remainder does.
    is_mixed = get_term("answers", "others").matches
    undecided_names = [name for name in table.list_answers(Kind.UNDECIDED) if not is_mixed(name)]
    undecided = sum_answers([name for name in undecided_names if name not in lineup])[0]
    remainder = 1 - members - minor - reported
    # Some tables give the undecided beside shares of decided voters.
    remainder -= np.where(undecided <= remainder + ROUNDING, undecided, 0)
    takes_remainder = ~has_column & (len(lineup) > 2)
    others = minor + reported + np.where(takes_remainder, remainder, 0)
    others[~(has_minor | has_column | takes_remainder) | (members + others > MAX_TOTAL)] = np.nan
    # A poll that omits a member may count that member among the others, or may not.
    absent_totals = answers[lineup].isna().to_numpy() @ compute_levels(answers[lineup])
    if (absent_totals[-RECENT_COUNT:] == 0).any():
        others[absent_totals > 0] = np.nan
    else:
        others -= absent_totals
    recent = slice(-RECENT_COUNT, None)
    is_known = ~np.isnan(others[recent])
    is_measured = (has_column | has_minor)[recent][is_known].any()
    has_others = is_known.any() and others[recent][is_known].mean() > (0 if is_measured else ROUNDING / 2)
    note = ""
    if (size := np.median(remainder[recent][is_known] if has_others else remainder[recent])) > ROUNDING / 2:
        meaning = OTHERS if has_others and takes_remainder[recent].mean() > 0.5 else "undecided"
        note = f"About {size:.0%} of a poll has no column of its own, and counts as {meaning}."
    return pd.Series(np.maximum(others, 0), answers.index) if has_others else None, note
