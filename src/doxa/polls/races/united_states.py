"""The US states and districts: their names, electors, leans and tiles. `us_units.csv` gives the sources."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import pandas as pd

from doxa.io.tables import get_term, normalize_name

US_PRESIDENT = "us-president"
"""The name of the built-in table of races."""

NATION = "US"
DISTRICT_STATES = {"M1": "ME", "M2": "ME", "N1": "NE", "N2": "NE", "N3": "NE"}
NOMINEE_PARTIES = {"clinton": "democrat", "biden": "democrat", "harris": "democrat", "trump": "republican"}
"""For presidential polls that have no column of parties."""

_CENSUS_BY_ELECTION = {2016: 2010, 2020: 2010, 2024: 2020, 2028: 2020}
_DISTRICT = re.compile(r"(me|ne|maine|nebraska)s?(?:cd|district)?0?([123])(?:st|nd|rd)?(?:cd|\w*district)?")


@cache
def load_units() -> pd.DataFrame:
    """Return the table of units, indexed by code. Callers must not modify it."""
    return pd.read_csv(Path(__file__).with_name("us_units.csv"), comment="#", index_col="state")


def build_presidential_races() -> pd.DataFrame:
    """Return the races of each built-in election, in the layout of a user's table."""
    units = load_units().rename_axis("race").reset_index()
    units.loc[len(units), ["race", "name"]] = NATION, "National vote"
    elections = [
        units[["race", "name", "region"]].assign(
            election_day=compute_election_day(year),
            electoral_votes=units[f"electors_{census}"].fillna(0),
            presidential_lean=units[f"lean_{year}"].fillna(0),
        )
        for year, census in _CENSUS_BY_ELECTION.items()
    ]
    return pd.concat(elections, ignore_index=True)


def compute_election_day(year: int) -> pd.Timestamp:
    """Return the Tuesday after the first Monday of November."""
    earliest = pd.Timestamp(year, 11, 2)
    return earliest + pd.Timedelta(days=(1 - earliest.weekday()) % 7)


def get_unit_code(text: str) -> str:
    """Return the code for a name such as "Ohio", "OH", "Maine CD-2" or "National", or "" if it is none."""
    key = normalize_name(text)
    if match := _DISTRICT.fullmatch(key):
        key = match[1][0] + match[2]
    is_national = get_term("races", "national").get_rank(text) is not None
    return _list_codes().get(key, NATION if is_national else "")


def locate_tiles(codes: Iterable[str]) -> pd.DataFrame:
    """Return the `label`, the corner `x` and `y`, and the `width` of each code's tile. `y` grows downwards.

    The races of one state divide its tile.
    """
    tiles = load_units().loc[list(codes), ["x", "y"]].rename_axis("label").reset_index()
    by_state = tiles.groupby("label")
    widths = 1 / by_state["x"].transform("size")
    return tiles.assign(x=tiles["x"] + widths * by_state.cumcount(), width=widths)


@cache
def _list_codes() -> dict[str, str]:
    names = load_units()["name"]
    spellings = [*zip(names, names.index, strict=True), *zip(names.index, names.index, strict=True)]
    return {normalize_name(name): code for name, code in [*spellings, ("Washington DC", "DC")]}
