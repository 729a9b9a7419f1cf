"""What a calculation sends to the page. The browser renders every string as text, never as markup."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd


class Action(NamedTuple):
    """A button that calls a function of `doxa.commands` in the browser, which edits the address."""

    label: str
    command: str
    arguments: Sequence[Any]


class Message(NamedTuple):
    """A paragraph, with buttons and copies of the form fields that it names."""

    text: str
    actions: Sequence[Action] = ()
    fields: Sequence[str] = ()


class Table(NamedTuple):
    """Rows of text, in which the first cell is a heading and a cell may be a list of actions."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""
    actions: Sequence[Action] = ()


class Caption(NamedTuple):
    """The text around a plot. `legend` has a symbol, a colour and a meaning for each entry."""

    title: str
    legend: Sequence[tuple[str, str, str]] = ()
    explanation: str = ""


@dataclass(frozen=True)
class Result:
    """One stage of a view's calculation."""

    headline: str
    plot_data: Any
    """The argument of the view's `draw_plots`."""
    data: pd.DataFrame
    """The table to download."""
    notes: Sequence[str] = ()
    findings: Sequence[Message] = ()
    tables: Sequence[Table] = field(default_factory=list)
    is_complete: bool = True
    """False if a fuller result follows."""
