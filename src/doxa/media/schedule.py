"""The societies of a run, each held as its difference from the one before.

The *roster* lists every agent who ever takes part, in order of first appearance. An agent's index in it is
its ID, which selects its random numbers and its entries in the engine's buffers.
"""

import hashlib
from collections.abc import Hashable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.memory import require_memory
from doxa.core.validation import validate_int
from doxa.io.netcdf import to_json
from doxa.media.society import BIAS_TOLERANCE, Society
from doxa.network import Network
from doxa.network.coordinates import build_attributes, to_coordinate_values
from doxa.network.differences import Arcs

_COPY_COUNT = 3  # of the changes, while a result is built

Column = Hashable
"""The name of a built-in column, or the (name, dtype) of a node attribute."""


class Patch(NamedTuple):
    """New values in a column, run-length encoded."""

    start: np.ndarray
    length: np.ndarray
    values: np.ndarray

    def expand(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each changed index and its value."""
        offsets = (self.start - np.cumsum(self.length) + self.length).repeat(self.length)
        return offsets + np.arange(len(offsets)), self.values.repeat(self.length, axis=0)


class Settings(NamedTuple):
    """The parts of a society that are not per agent."""

    agent_count: int
    directed: bool
    complete_sign: int
    priors: str
    attributes: tuple[tuple[Hashable, str], ...]


class Change(NamedTuple):
    """The difference that takes effect after `step` completed steps."""

    step: int
    settings: Settings
    patches: dict[Column, Patch]
    arcs: Arcs

    def compute_digest(self) -> bytes:
        """Return a hash of everything but the step."""
        digest = hashlib.sha256(repr(self.settings).encode())
        for column in sorted(self.patches, key=str):
            digest.update(str((column, len(self.patches[column].start))).encode())
            for array in self.patches[column]:
                digest.update(to_json(array.tolist()).encode() if array.dtype == object else array.tobytes())
        for array in self.arcs:
            digest.update(array.tobytes())
        return digest.digest()


class Stage(NamedTuple):
    """A society from the step at which it takes over."""

    step: int
    society: Society
    agents: np.ndarray  # the IDs, in the society's order
    is_changed: bool = True  # False if it equals the society before
    is_rewiring: bool = False  # made by a rule, and so not part of the schedule


class Schedule:
    """A first society and its changes. Without any, it is only a reference to that society."""

    def __init__(self, society: Society) -> None:
        self.initial = self.final = Stage(0, society, np.arange(len(society.network)))
        self.labels, self.grid = society.network.labels, society.grid  # of the roster
        self.changes: list[Change] = []  # if there are any, the first builds the initial society from nothing
        self.cache: dict[Hashable, Any] = {}  # for what takes a pass over the stages
        self._state = _State(self.grid)
        self._distinct: dict[bytes, Change] = {}  # by digest; societies that alternate repeat a few changes
        self._byte_count = 0

    @classmethod
    def from_changes(cls, labels: pd.Index, grid: np.ndarray, changes: list[Change]) -> "Schedule":
        """Rebuild a stored schedule."""
        state = _State(grid)
        schedule = cls(state.apply(changes[0], labels).society)
        for change in changes[1:]:
            schedule.final = state.apply(change, labels)
        schedule.labels, schedule.changes, schedule._state = labels, changes, state
        distinct = {id(change.patches): change for change in changes}.values()
        schedule._distinct = {change.compute_digest(): change for change in distinct}
        return schedule

    @property
    def roster(self) -> Network:
        """A network of all agents, with which to align values by label. Its edges mean nothing."""
        network = self.initial.society.network
        return network if len(network) == len(self.labels) else _build_edgeless(self.labels)

    @property
    def is_partisan(self) -> np.ndarray:
        """The latest role of each agent in the roster of a schedule that has changes."""
        return self._state.columns["partisan"].copy()

    def __iter__(self) -> Iterator[Stage]:
        yield self.initial
        if len(self.changes) > 2:
            state = _State(self.grid)
            state.apply(self.changes[0], self.labels)
            for change in self.changes[1:-1]:
                yield state.apply(change, self.labels)
        if self.changes:
            yield self.final

    def extend(self, changes: Any, first: int, last: int) -> None:
        """Append the user's `changes`, whose steps must be from `first` to `last`."""
        if changes is None:
            return
        if not isinstance(changes, Mapping):
            raise InputError(
                f"changes must map steps to societies, such as {{4000: other_society}}, not {changes!r:.60}."
            )
        for step in sorted(validate_int("A step in changes", step) for step in changes):
            if not first <= step <= last:
                raise InputError(
                    f"changes has the step {step:,}, but this run covers the steps {first:,} to {last:,}. "
                    "Move the change, or take more steps."
                )
            value = changes[step]
            for item in value if isinstance(value, list | tuple) else [value]:
                self.append(step, item)

    def append(self, step: int, value: Any) -> None:
        """Let the society that `value` describes take over after `step` steps."""
        if not self.changes:
            self._record(0, self.initial.society)
        try:
            society = self._resolve_society(value)
            self._require_match(society)
        except InputError as error:
            raise InputError(f"Cannot apply the change at step {step:,}: {error}", "changes") from error
        self.final = self._record(step, society)
        self.final.society.network.notes = society.network.notes
        self.cache.clear()

    def _resolve_society(self, value: Any) -> Society:
        function = getattr(value, "apply_to", value)
        if callable(function):
            value = function(self.final.society)
        if isinstance(value, Network):  # an agent who returns resumes its latest role
            everyone = self._state.build_society(np.arange(len(self.labels)), _build_edgeless(self.labels))
            return everyone.replace(network=value)
        if not isinstance(value, Society):
            raise InputError(
                "It must be a Society, a Network, a defence, or a function that takes the current society "
                f"and returns one of the first two, not {value!r:.60}."
            )
        return value

    def _require_match(self, society: Society) -> None:
        grid, labels = society.grid, society.network.labels
        if grid.shape != self.grid.shape or abs(grid - self.grid).max() > BIAS_TOLERANCE:
            raise InputError(
                f"Its grid ({_describe_grid(grid)}) differs from the run's ({_describe_grid(self.grid)}), so "
                "beliefs cannot be carried over. Give every society the same grid."
            )
        if not (labels.equals(self.labels) or labels.isin(self.labels).any()):
            raise InputError(
                f"None of its agents, such as {labels[:1].tolist()[0]!r}, has the label of an earlier agent, "
                f"such as {self.labels[:1].tolist()[0]!r}. Give each agent the same label in every society."
            )

    def _record(self, step: int, society: Society) -> Stage:
        labels = society.network.labels
        agents = self.labels.get_indexer(labels)
        if (is_new := agents < 0).any():
            agents[is_new] = len(self.labels) + np.arange(is_new.sum())
            self.labels = _append_labels(self.labels, labels[is_new])
        change = self._state.subtract_from(society, agents, step, len(self.labels))
        if (known := self._distinct.setdefault(change.compute_digest(), change)) is change:
            self._byte_count += sum(array.nbytes for array in chain(change.arcs, *change.patches.values()))
            require_memory(_COPY_COUNT * self._byte_count, "Use fewer or smaller changes.")
        self.changes.append(known._replace(step=step))
        return self._state.apply(self.changes[-1], self.labels)


class _State:
    """The latest values of every agent and the latest explicit arcs, to which changes are applied in turn."""

    def __init__(self, grid: np.ndarray) -> None:
        self.grid, self.agents, self.arcs = grid, np.zeros(0, np.int64), Arcs()
        self.columns: dict[Column, np.ndarray] = {}
        self.settings = Settings(0, False, 0, "gaussian", ())
        self.society: Society | None = None

    def _get_column(self, column: Column, roster_size: int) -> np.ndarray:
        """Return the column by ID, extended with zeros."""
        if column not in self.columns:
            dtype = column[1] if isinstance(column, tuple) else bool if column == "partisan" else float
            shape = (0, len(self.grid)) if column in ("prior", "partisan_belief") else (0,)
            self.columns[column] = np.zeros(shape, dtype)
        values = self.columns[column]
        if len(values) < roster_size:
            padding = np.zeros((roster_size - len(values), *values.shape[1:]), values.dtype)
            self.columns[column] = values = np.concatenate([values, padding])
        return values

    def subtract_from(self, society: Society, agents: np.ndarray, step: int, roster_size: int) -> Change:
        """Return the change that leads to `society`, whose agents have the IDs `agents`."""
        network, attributes = society.network, {}
        for name, series in network.attributes.items():
            values = to_coordinate_values(series)
            attributes[name, values.dtype.str] = values
        columns: dict[Any, np.ndarray] = {
            "learning_rate": society.learning_rate,
            "partisan": society.is_partisan,
            "partisan_belief": society.partisan_beliefs,
            **({"prior": society.priors} if isinstance(society.priors, np.ndarray) else {}),
        }
        # An agent's source is its previous index or, if it joins, its ID after those. Most ascend by 1.
        source = len(self.agents) + np.arange(roster_size)
        source[self.agents] = np.arange(len(self.agents))
        patches: dict[Column, Patch | None] = {
            "order": _build_patch(source[agents] - np.arange(len(agents)), 0)
        }
        for column, values in (columns | attributes).items():
            owners = agents[society.is_partisan] if column == "partisan_belief" else agents
            patches[column] = _build_patch(values, self._get_column(column, roster_size).take(owners, axis=0))
        settings = Settings(
            len(agents), bool(network.directed), network._unit_sign, society.prior_kind, tuple(attributes)
        )
        arcs = (
            Arcs() if network._unit_sign else Arcs.from_matrix(network.adjacency, agents).subtract(self.arcs)
        )
        return Change(step, settings, {column: patch for column, patch in patches.items() if patch}, arcs)

    def apply(self, change: Change, labels: pd.Index) -> Stage:
        """Advance by `change`, and return the stage that it begins. `labels` is the roster."""
        settings, patches, previous = change.settings, change.patches, self.society
        if previous is not None and settings == self.settings and not patches and not len(change.arcs.key):
            return Stage(change.step, previous, self.agents, is_changed=False)
        has_same_agents = settings.agent_count == len(self.agents) and "order" not in patches
        has_same_attributes = settings.attributes == self.settings.attributes
        has_same_attributes &= has_same_agents and patches.keys().isdisjoint(settings.attributes)
        source = np.arange(settings.agent_count)
        if "order" in patches:
            indices, offsets = patches["order"].expand()
            source[indices] += offsets
        self.agents = agents = np.concatenate([self.agents, np.arange(len(labels))])[source]
        self.settings, self.arcs = settings, self.arcs.apply(change.arcs)
        for column in sorted(patches.keys() - {"order"}, key=lambda column: column == "partisan_belief"):
            is_partisan = self._get_column("partisan", len(labels))[agents]
            indices, values = patches[column].expand()
            owners = agents[is_partisan] if column == "partisan_belief" else agents
            self._get_column(column, len(labels))[owners[indices]] = values
        network = Network._from_canonical(
            float(settings.complete_sign) or self.arcs.to_matrix(agents),
            previous.network.labels if previous and has_same_agents else labels.take(agents),
            settings.directed,
        )
        if previous and has_same_attributes:
            network.attributes = previous.network.attributes
        elif settings.attributes:
            network.attributes = self._build_attributes(network.labels, len(labels))
        self.society = self.build_society(agents, network)
        return Stage(change.step, self.society, agents)

    def _build_attributes(self, labels: pd.Index, roster_size: int) -> pd.DataFrame:
        columns = [self._get_column(column, roster_size)[self.agents] for column in self.settings.attributes]
        return build_attributes([name for name, _ in self.settings.attributes], columns, labels)

    def build_society(self, agents: np.ndarray, network: Network) -> Society:
        """Return the society of `agents` on `network`, with their latest values."""

        def take(column: str, owners: np.ndarray = agents) -> np.ndarray:
            return self._get_column(column, agents.max() + 1).take(owners, axis=0)

        is_partisan = take("partisan")
        priors = take("prior") if self.settings.priors == "given" else self.settings.priors
        beliefs = take("partisan_belief", agents[is_partisan])
        return Society._from_arrays(network, self.grid, take("learning_rate"), is_partisan, beliefs, priors)


def _build_patch(values: np.ndarray, previous: Any) -> Patch | None:
    """Return the runs of equal entries of `values` that differ from `previous`, or None if none does."""
    indices = np.flatnonzero(_find_differences(values, previous))
    if not len(indices):
        return None
    changed = values[indices]
    is_start = np.append(True, (np.diff(indices) > 1) | _find_differences(changed[1:], changed[:-1]))
    return Patch(indices[is_start], np.diff(np.flatnonzero(is_start), append=len(indices)), changed[is_start])


def _find_differences(first: np.ndarray, second: Any) -> np.ndarray:
    """Compare entries or rows. Missing values are equal."""
    try:
        differs = first != second
    except ValueError:  # the entries are arrays, such as node positions
        return ~np.frompyfunc(np.array_equal, 2, 1)(first, second).astype(bool)
    return differs.any(axis=1) if first.ndim > 1 else differs & ~(pd.isna(first) & pd.isna(second))


def _append_labels(labels: pd.Index, new_labels: pd.Index) -> pd.Index:
    """pandas would turn whole numbers into floats beside a float."""
    if labels.dtype != new_labels.dtype:
        labels, new_labels = labels.astype(object), new_labels.astype(object)
    return labels.append(new_labels)


def _build_edgeless(labels: pd.Index) -> Network:
    return Network._from_canonical(Arcs().to_matrix(np.arange(len(labels))), labels, False)


def _describe_grid(grid: np.ndarray) -> str:
    values = [f"{value:g}" for value in grid]
    return f"{len(grid)} bins: {', '.join(values if len(values) <= 4 else [*values[:2], '...', values[-1]])}"
