"""Reduce every question to two sides: two candidates, or the leading candidates of two parties."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from doxa.core.errors import InputError, build_choice_error
from doxa.core.interface import format_arguments
from doxa.io.tables import normalize_name, split_words
from doxa.polls.parsing.answers import Kind
from doxa.polls.parsing.cells import normalize_party
from doxa.polls.parsing.table import PollTable
from doxa.polls.selection.lineup import resolve_candidates

US_PARTIES = ["democrat", "republican"]
RIVAL = "strongest other candidate"

_HALF_LIFE = pd.Timedelta(days=7)


class Sides(NamedTuple):
    """The two sides of every race."""

    table: PollTable
    """The polls with three answers: each side under its label, and `RIVAL`."""
    labels: list[str]
    parties: list[str]
    """Each side's party, normalized. A candidate without a known party is its own."""
    names: np.ndarray
    """The candidate who stands for each side, by (question, side), or ""."""


def assign_sides(
    table: PollTable,
    mask: np.ndarray,
    candidates: Sequence[str] | None,
    parties: Mapping[str, str],
    surname_parties: Mapping[str, str],
) -> Sides:
    """Find the sides in the questions of `mask`: those requested, or else the two largest parties.

    `parties` is the user's party for some candidates, and `surname_parties` a default by surname.
    """
    entries = _list_entries(table, mask, candidates, parties, surname_parties)
    if candidates is None:
        keys = _choose_parties(entries)
        memberships = [entries["key"] == key for key in keys]
        labels = [_get_party_label(entries[is_member]) for is_member in memberships]
    else:
        labels, memberships = list(candidates), _match_requested(table, entries, candidates)
        keys = [entries["key"][is_member].mode().iloc[0] for is_member in memberships]

    shares, names = np.full((len(mask), 3), np.nan), np.full((len(mask), 3), "", object)
    side_indices = np.select(memberships, [0, 1], 2)
    ascending = np.argsort(entries["share"].to_numpy(), stable=True)  # The last assignment to a cell holds.
    cell_indices = entries["question"].to_numpy()[ascending], side_indices[ascending]
    shares[cell_indices] = entries["share"].to_numpy()[ascending]
    names[cell_indices] = entries["name"].to_numpy()[ascending]
    answers = pd.DataFrame(shares, table.answers.index, [*labels, RIVAL])
    reduced = replace(
        table,
        answers=answers,
        kinds=dict.fromkeys(answers.columns, Kind.CANDIDATE),
        parties=dict(zip(labels, keys, strict=True)),
    )
    return Sides(reduced, labels, keys, names[:, :2])


def find_current_matchups(sides: Sides, mask: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Mask the questions of `mask` about the pair that their group's recent polls ask about most."""
    questions = pd.DataFrame(
        {
            "group": groups,
            "first": sides.names[:, 0],
            "second": sides.names[:, 1],
            "end": sides.table.questions["end"],
        }
    )[mask]
    questions["weight"] = compute_recency(questions["end"], questions["group"])
    scores = questions.groupby(["group", "first", "second"])["weight"].sum()
    current = pd.MultiIndex.from_tuples(scores.groupby("group").idxmax())
    is_current = mask.copy()
    is_current[mask] = pd.MultiIndex.from_frame(questions[["group", "first", "second"]]).isin(current)
    return is_current


def compute_recency(days: pd.Series, groups: pd.Series | np.ndarray) -> pd.Series:
    """Return a weight for each day, which is 1 for the last of its group and halves every week."""
    return 0.5 ** ((days.groupby(groups).transform("max") - days) / _HALF_LIFE)


def _list_entries(
    table: PollTable,
    mask: np.ndarray,
    candidates: Sequence[str] | None,
    parties: Mapping[str, str],
    surname_parties: Mapping[str, str],
) -> pd.DataFrame:
    """Return a row for each candidate's share: `question`, `name`, `share`, `party` and party `key`."""
    requested = set(map(normalize_name, [*(candidates or []), *parties]))
    names = [name for name in table.kinds if name in table.candidates or normalize_name(name) in requested]
    values = table.answers[names].to_numpy()
    questions, columns = np.nonzero(~np.isnan(values) & mask[:, None])
    entry_names = np.array(names, object)[columns]
    defaults = [_infer_party(name, surname_parties) for name in names]
    stated = table.nominations.reindex(
        pd.MultiIndex.from_arrays([table.answers.index[questions], entry_names])
    )
    party_names = np.where(stated.isna(), np.array(defaults, object)[columns], stated.to_numpy(object))
    by_key = {normalize_name(name): index for index, name in enumerate(names)}
    for name, party in parties.items():
        if normalize_name(name) not in by_key:
            raise build_choice_error("candidate", name, names, "parties")
        party_names[columns == by_key[normalize_name(name)]] = str(party)
    codes, distinct = pd.factorize(party_names)
    keys = np.array([normalize_party(party) for party in distinct], object)[codes]
    shares = values[questions, columns]
    return pd.DataFrame(
        {"question": questions, "name": entry_names, "share": shares, "party": party_names, "key": keys}
    )


def _infer_party(name: str, surname_parties: Mapping[str, str]) -> str:
    """Return the US party in a name such as "Reed (R)", or that of the surname, or else `name` itself."""
    last_word = "".join(split_words(name)[-1:])
    if name.endswith(")") and normalize_party(last_word) in US_PARTIES:
        return last_word
    return surname_parties.get(last_word, name)


def _choose_parties(entries: pd.DataFrame) -> list[str]:
    """Return the two parties with the largest sum of shares, in table order or Democrat first."""
    totals = entries.groupby("key", sort=False)["share"].sum()
    if len(totals) < 2:
        raise InputError(
            f"Cannot find two parties' shares. Name them with {format_arguments(candidates=['A', 'B'])}."
        )
    keys = totals.index[totals.index.isin(totals.nlargest(2).index)].tolist()
    is_by_name = entries["name"].equals(entries["party"])
    return US_PARTIES if set(keys) == set(US_PARTIES) and not is_by_name else keys


def _get_party_label(entries: pd.DataFrame) -> str:
    party, key = entries["party"].iloc[0], entries["key"].iloc[0]
    return key.title() if key in US_PARTIES and party not in entries["name"].unique() else party


def _match_requested(table: PollTable, entries: pd.DataFrame, candidates: Sequence[str]) -> list[pd.Series]:
    """Return a mask of the entries for each of two parties, or of two candidates."""
    if len(candidates) != 2:
        raise InputError(f"candidates must be two candidates or two parties, not {len(candidates)} names.")
    memberships = [entries["key"] == normalize_party(name) for name in candidates]
    if not all(is_member.any() for is_member in memberships) or memberships[0].equals(memberships[1]):
        memberships = [entries["name"] == name for name in resolve_candidates(candidates, table)]
    for name, is_member in zip(candidates, memberships, strict=True):
        if not is_member.any():
            raise InputError(f"candidates names {name!r}, who is in no poll of this election and period.")
    return memberships
