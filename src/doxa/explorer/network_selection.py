"""Agents and edges that the user selected by label, and the tables that list and search them."""

import json
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.formatting import format_count
from doxa.core.results import format_labels
from doxa.explorer.results import Action, Message, Table
from doxa.explorer.state import State
from doxa.media import Society
from doxa.network import Network, compute_positions

MAX_DRAWN_AGENTS, MAX_DRAWN_EDGES = 20_000, 100_000
"""A larger network is summarised."""
_MAX_ROWS, _MAX_BULK_SELECTION = 100, 1000


class AgentIndex:
    """What the page derives from a network once: its labels as text, and its layout."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.is_drawn = len(network) <= MAX_DRAWN_AGENTS and sum(network.count_ties()) <= MAX_DRAWN_EDGES

    @cached_property
    def names(self) -> pd.Series:
        """Each agent's label as the address spells it."""
        return pd.Series([str(label) for label in self.network.labels], dtype=object)

    @cached_property
    def details(self) -> pd.Series:
        """Each agent's attributes, as "party=left, age=40"."""
        rows = self.network.attributes.to_dict("records") or [{}] * len(self.network)
        return pd.Series(
            [
                ", ".join(f"{key}={value}" for key, value in row.items() if pd.notna(value) is True)
                for row in rows
            ],
            dtype=object,
        )

    @cached_property
    def positions(self) -> np.ndarray:
        """Coordinates by (agent, axis), in the unit square."""
        points = compute_positions(self.network)
        return 0.5 + points / np.maximum(np.ptp(points, axis=0), 0.5)

    @cached_property
    def indices(self) -> dict[str, int]:
        """Each agent's index, by name."""
        return {name: index for index, name in enumerate(self.names)}

    def get_label(self, name: str) -> int | str:
        """Return the label for a schema, which takes an integer or text."""
        [label] = self.network.labels[[self.indices[name]]].tolist()
        return label if isinstance(label, int) else name

    def find_edge(self, text: str) -> tuple[int, int] | None:
        """Return the indices of the pair in the JSON `text`, if an edge joins them."""
        with suppress(ValueError, KeyError, TypeError):
            first, second = (self.indices[name] for name in json.loads(text))
            if self.network.adjacency[first, second] or self.network.adjacency[second, first]:
                return first, second
        return None


class Selections:
    """The selections that apply to a network. The others stay in the address, and get a warning."""

    def __init__(self, state: State, index: AgentIndex) -> None:
        self.index, settings = index, state.settings
        self.agents = {
            key: [name for name in getattr(settings, key) if name in index.indices]
            for key in ("make_partisan", "make_persuadable", "follow")
        }
        self.edges = {text: pair for text in settings.flip_edges if (pair := index.find_edge(text))}
        applied = self.agents | {"flip_edges": list(self.edges)}
        absent = [
            text for key, texts in applied.items() for text in getattr(settings, key) if text not in texts
        ]
        if absent:
            text = f"These selections are not in this network, and have no effect: {format_labels(absent)}."
            state.warnings.append(Message(text, [Action("Remove them", "setValues", [applied])]))

    def get_schema_values(self) -> dict[str, Any]:
        """Return the keys of `SocietySchema` that hold the selections."""
        get_label, names = self.index.get_label, self.index.names
        values: dict[str, Any] = {
            key: [get_label(name) for name in self.agents[key]]
            for key in ("make_partisan", "make_persuadable")
        }
        values["flip_edges"] = [[get_label(names[end]) for end in pair] for pair in self.edges.values()]
        return {key: value for key, value in values.items() if value}

    def list_tables(self, society: Society, is_in_camp: np.ndarray, search_text: str) -> list[Table]:
        """Return the agents that match `search_text`, the partisans, and the flipped edges."""
        index, tables = self.index, []
        biases = np.full(len(is_in_camp), np.nan)
        biases[society.is_partisan] = society.partisan_beliefs @ society.grid

        def tabulate_agents(title: str, agents: np.ndarray, *actions: Action) -> Table:
            rows = [
                self._format_agent(agent, biases[agent], is_in_camp[agent]) for agent in agents[:_MAX_ROWS]
            ]
            caption = f"The first {_MAX_ROWS} are listed. Search to find the others." * (
                len(agents) > _MAX_ROWS
            )
            return Table(f"{title} ({len(agents):,})", ["Agent", "Role", "Actions"], rows, caption, actions)

        if text := search_text.strip().casefold():
            is_match = (index.names + "\n" + index.details).str.casefold().str.contains(text, regex=False)
            matches = np.flatnonzero(is_match)
            matches = matches[
                np.argsort(index.names[matches].str.casefold().to_numpy() != text, kind="stable")
            ]
            actions = []
            if 1 < len(matches) <= _MAX_BULK_SELECTION:
                label = f"Make all {len(matches):,} partisans"
                actions.append(Action(label, "addPartisans", [index.names[matches].tolist()]))
            tables.append(tabulate_agents("Matches", matches, *actions))
        partisans = np.flatnonzero(society.is_partisan)
        is_named = index.names[partisans].isin(self.agents["make_partisan"]).to_numpy()
        tables.append(tabulate_agents("Partisans", partisans[np.argsort(~is_named, kind="stable")]))
        if self.edges:
            rows = [
                [
                    self._format_pair(pair),
                    _format_signs(society.network, pair),
                    [self._create_flip(pair, "Restore")],
                ]
                for pair in self.edges.values()
            ]
            tables.append(Table(f"Flipped edges ({len(rows):,})", ["Edge", "Now", "Actions"], rows))
        if self.agents["follow"] and index.is_drawn:
            tables.append(self._tabulate_edges(society.network, index.indices[self.agents["follow"][-1]]))
        return tables

    def _format_agent(self, agent: int, bias: float, is_in_camp: bool) -> list[Any]:
        name, details, is_partisan = self.index.names[agent], self.index.details[agent], not np.isnan(bias)
        role = f"partisan at {bias:.3g}" if is_partisan else "persuadable"
        actions = [
            Action("Free" if is_partisan else "Make partisan", "togglePartisan", [name, bool(is_in_camp)]),
            Action("Unfollow" if name in self.agents["follow"] else "Follow", "toggleFollowed", [name]),
        ]
        return [name, f"{role}; {details}" if details else role, actions]

    def _format_pair(self, pair: tuple[int, int]) -> str:
        return " and ".join(self.index.names[end] for end in pair)

    def _create_flip(self, pair: tuple[int, int], label: str) -> Action:
        return Action(label, "toggleEdge", [self.index.names[end] for end in pair])

    def _tabulate_edges(self, network: Network, agent: int) -> Table:
        neighbours = np.union1d(
            network.adjacency[[agent]].indices, network.adjacency[:, [agent]].nonzero()[0]
        )
        pairs = [(agent, other) for other in neighbours[:_MAX_ROWS]]
        rows = [
            [self.index.names[pair[1]], _format_signs(network, pair), [self._create_flip(pair, "Flip")]]
            for pair in pairs
        ]
        caption = format_count(len(neighbours), "neighbour") + f"; the first {_MAX_ROWS}" * (
            len(neighbours) > _MAX_ROWS
        )
        return Table(
            f"Edges of {self.index.names[agent]}", ["Neighbour", "Now", "Actions"], rows, f"{caption}."
        )


def _format_signs(network: Network, pair: tuple[int, int]) -> str:
    arcs = [arc for arc in (pair, pair[::-1]) if network.adjacency[arc]]
    kinds = ["ally" if network.adjacency[arc] > 0 else "opponent" for arc in arcs]
    if not network.directed:
        return kinds[0]
    labels = network.labels
    return "; ".join(
        f"{labels[listener]} hears {labels[speaker]} as an {kind}"
        for (listener, speaker), kind in zip(arcs, kinds, strict=True)
    )
