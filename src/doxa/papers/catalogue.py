"""The papers, and their claim and figure functions as separately cached parts."""

import inspect
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, NamedTuple

from doxa.core.errors import InputError, build_choice_error
from doxa.core.validation import ensure_list


class Paper(NamedTuple):
    """A paper, whose functions are in the module of its `name`."""

    name: str
    heading: str
    title: str
    size_note: str  # where the default size is smaller than the full one

    def list_parts(self) -> list["Part"]:
        """Import the paper's module, and return its claims followed by its figures."""
        module = import_module(f"doxa.papers.{self.name.replace('-', '_')}")
        return [Part(self, function) for function in (*module.CLAIMS, *module.FIGURES)]


class Part(NamedTuple):
    """A claim function or a figure function."""

    paper: Paper
    function: Callable[..., Any]

    @property
    def name(self) -> str:
        """The stem of the part's files, such as "bu-figure-2"."""
        return f"{self.paper.name}-{self.function.__name__.replace('_', '-')}"

    @property
    def caption(self) -> str:
        """The function's docstring on one line: a figure's caption, or the topic of some claims."""
        return " ".join((self.function.__doc__ or "").split())

    @property
    def is_slow(self) -> bool:
        """Whether the part takes minutes at the full size. Exactly those parts accept `device`."""
        return "device" in inspect.signature(self.function).parameters


PAPERS = (
    Paper(
        "bu",
        "Bu and Melatos",
        "Discerning media bias within a network of political allies and opponents: disruption by partisans",
        "B1, B2, B20 to B24, B26, B27, Table 1 and Figures 6, 7, 13 and 14 use fewer runs, networks or "
        "shares. In B6, B9, B10 and Figures 3 and 4, one agent stands for all the allies.",
    ),
    Paper(
        "horstman",
        "Horstman, Melatos and Farokhi",
        "Discerning media bias within a network of political allies: an analytic condition for disruption by "
        "partisans",
        "Figures 3 to 5 use 5 networks x 64 sequences for each setting, not 100 x 1,000. Table 2, H2 to H4 "
        "and H6 to H9 use fewer networks or sequences.",
    ),
    Paper(
        "brody",
        "Brody",
        "Modelling election dynamics and the impact of disinformation",
        "E4 uses 2,000 paths, not 20,000.",
    ),
    Paper(
        "brody-meier",
        "Brody and Meier",
        "Mathematical models for fake news",
        "F3, F4 and Figure 3 use up to 100,000 voters, not a million. F1 and F5 use 2,000 paths, not 20,000.",
    ),
    Paper(
        "large",
        "Beyond the papers: 10,000 agents",
        "The network papers' main results in networks a hundred times as large",
        "Runs are shorter or fewer, by a factor of 8 to 10.",
    ),
)


def select_papers(names: str | Iterable[str] | None) -> list[Paper]:
    """Return the papers with these `names`, or all for None, in the order of `PAPERS`."""
    choices, requested = [paper.name for paper in PAPERS], set()
    for name in choices if names is None else ensure_list(names):
        requested.add(normalized := str(name).lower().replace("_", "-"))
        if normalized not in choices:
            raise build_choice_error("paper", name, choices)
    if not requested:
        raise InputError(f"papers must name at least one of {', '.join(choices)}.")
    return [paper for paper in PAPERS if paper.name in requested]
