"""The colours and labels of candidates and parties."""

import textwrap
from collections.abc import Iterable, Mapping
from itertools import chain, cycle
from typing import Protocol

import pandas as pd
from matplotlib.colors import is_color_like, to_hex

from doxa.core.errors import InputError
from doxa.outcomes import OTHERS
from doxa.outcomes.votes import get_party_index
from doxa.plot import style
from doxa.plot.style import escape_label
from doxa.polls.arguments import resolve_mapping
from doxa.polls.parsing.cells import normalize_party

Overrides = Mapping[str, str] | None
"""A colour or a label for some of the candidates."""

# Okabe and Ito's colours come first. Any two, or one and the grey of `Others`, are over 25 apart in CIELAB.
PARTY_PALETTE = {
    "blue": style.BLUE,
    "red": style.VERMILION,
    "green": style.GREEN,
    "orange": style.ORANGE,
    "pink": style.PURPLE,
    "sky": style.SKY,
    "black": style.BLACK,
    "yellow": "#E3D320",
    "purple": "#7B2FBE",
    "brown": "#8A5A2B",
    "lime": "#74C63D",
    "navy": "#1B2470",
    "crimson": "#C4123F",
    "turquoise": "#3FD9CE",
    "olive": "#7D8500",
    "magenta": "#EE3FC8",
    "forest": "#17551F",
    "lavender": "#A596F5",
    "maroon": "#661433",
    "salmon": "#FFA287",
}
_CUSTOMARY = {
    "blue": ["Democrat", "Con", "Conservative", "Conservatives"],
    "red": ["Republican", "Lab", "Labour", "Labor", "SPD", "SPÖ", "PSOE"],
    "green": ["Greens", "Grn", "Grüne", "Gruene"],
    "orange": ["LD", "Lib Dem", "Lib Dems", "Liberal Democrats", "NDP"],
    "pink": ["Linke", "Die Linke"],
    "sky": ["AfD", "Reform"],
    "black": ["CDU/CSU", "CDU", "Union"],
    "yellow": ["FDP", "SNP", "Gold"],
    "purple": ["UKIP", "BSW"],
}
_COLOURS_BY_PARTY = {
    normalize_party(party): colour
    for name, colour in PARTY_PALETTE.items()
    for party in [name, *_CUSTOMARY.get(name, [])]
}


class Affiliated(Protocol):
    """A forecast of any kind."""

    @property
    def affiliations(self) -> dict[str, str]:
        """Each candidate's party."""


_MAX_LABEL_WIDTH = 30


def assign_colours(candidates: Affiliated | Iterable[str], colours: Overrides = None) -> dict[str, str]:
    """Give each of up to twenty candidates a colour of its own.

    Major US, British and German parties, and any named after a colour, get their own. `Others` is grey.

    Parameters
    ----------
    candidates : forecast or iterable of str
        A result of `forecast`, `Forecast.allocate_seats`, `forecast_races` or `forecast_runoff`, or names.
    colours : mapping, optional
        The colours of some candidates, in any form that matplotlib accepts.

    Returns
    -------
    dict
        A colour such as "#0072b2" for each candidate.

    Examples
    --------
    >>> assign_colours(["Republican", "Democrat", "Reed"], {"reed": "gold"})
    {'Republican': '#d55e00', 'Democrat': '#0072b2', 'Reed': '#ffd700'}
    """
    parties = _get_affiliations(candidates)
    assigned = {OTHERS: to_hex(style.GREY)}
    for name, colour in resolve_overrides("colours", colours, candidates).items():
        if not is_color_like(colour):
            raise InputError(f"colours gives {name} {colour!r:.80}. Use a name such as navy, or #1b2470.")
        assigned[name] = to_hex(colour)
    for name, party in parties.items():
        customary = _COLOURS_BY_PARTY.get(normalize_party(str(party)))
        if customary and to_hex(customary) not in assigned.values():
            assigned.setdefault(name, to_hex(customary))
    palette = list(map(to_hex, PARTY_PALETTE.values()))
    unused = chain([colour for colour in palette if colour not in assigned.values()], cycle(palette))
    return {name: assigned.get(name) or next(unused) for name in parties}


def assign_labels(candidates: Affiliated | Iterable[str], labels: Overrides) -> dict[str, str]:
    """Return each candidate's displayed name, escaped for matplotlib and wrapped if it is long."""
    overrides = resolve_overrides("labels", labels, candidates)
    return {
        name: textwrap.fill(escape_label(overrides.get(name, name)), _MAX_LABEL_WIDTH)
        for name in _get_affiliations(candidates)
    }


def _get_affiliations(candidates: Affiliated | Iterable[str]) -> dict[str, str]:
    return (
        {name: name for name in candidates} if isinstance(candidates, Iterable) else candidates.affiliations
    )


def resolve_overrides(
    parameter: str, values: Overrides, candidates: Affiliated | Iterable[str]
) -> dict[str, str]:
    """Return the argument `parameter` with its keys spelled as in `candidates`."""
    index = pd.Index(list(_get_affiliations(candidates)))
    return {
        index[get_party_index(key, index)]: value for key, value in resolve_mapping(parameter, values).items()
    }
