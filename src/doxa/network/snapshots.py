"""A network that changes over time, as one `Network` for each window."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.formatting import format_count
from doxa.core.interface import format_parameter
from doxa.core.memory import require_memory
from doxa.core.validation import validate_bool, validate_int
from doxa.io.tables import FileInput
from doxa.network.convert import convert_to_edges
from doxa.network.core import Network
from doxa.network.edges import ColumnOptions, EdgeList, build_adjacency
from doxa.network.layers import ALL, parse_intervals, select_relation
from doxa.network.read import read_edges, read_node_attributes
from doxa.network.windows import Windows, choose_windows

_BYTES_PER_ROW, _BYTES_PER_AGENT = 64, 8  # in each window


class Snapshots(Mapping[Hashable, Network]):
    """A `Network` for each window of time, in order, keyed by the number or date at which the window starts.

    Parameters
    ----------
    networks : mapping
        The network of each window.
    combined : Network
        The network of all times.

    Attributes
    ----------
    combined : Network
        It has every agent, so a `Society` on it gives a role to those who join later too.
    """

    def __init__(self, networks: Mapping[Hashable, Network], combined: Network) -> None:
        self._networks, self.combined = dict(networks), combined

    def __getitem__(self, start: Hashable) -> Network:
        return self._networks[start]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._networks)

    def __len__(self) -> int:
        return len(self._networks)

    def __repr__(self) -> str:
        first, last = (str(start).removesuffix(" 00:00:00") for start in (min(self), max(self)))  # type: ignore[type-var]
        return f"<{format_count(len(self), 'snapshot')} of {len(self.combined):,} agents, {first} to {last}>"

    def to_changes(self, window_steps: int) -> dict[int, Callable[[Any], Network]]:
        """Return the `changes` of `simulate` that take a society on `combined` through the snapshots.

        Parameters
        ----------
        window_steps : int
            The number of steps that each window lasts. The first begins at step 0.

        Returns
        -------
        dict
            An agent whom another change removes stays out, unless a later window has it joining.
        """
        window_steps = validate_int("window_steps", window_steps, 1)
        pairs = enumerate(pairwise([self.combined, *self.values()]))
        return {index * window_steps: partial(_follow_snapshot, *pair) for index, pair in pairs}

    def transform(self, function: Callable[[Network], Network]) -> "Snapshots":
        """Apply a function to each network, and to `combined`.

        Parameters
        ----------
        function : callable
            Takes a network and returns one, as ``Network.undirected`` does.

        Returns
        -------
        Snapshots
        """
        return Snapshots({start: function(each) for start, each in self.items()}, function(self.combined))


def _follow_snapshot(previous: Network, network: Network, society: Any) -> Network:
    if society.network.labels.equals(previous.labels):
        return network
    labels = network.labels
    return network.remove_agents(labels[labels.isin(previous.labels) & ~labels.isin(society.network.labels)])


def read_snapshots(
    file: FileInput | pd.DataFrame,
    window: float | str | None = None,
    *,
    cumulative: bool = False,
    direction: str | None = None,
    time: Any = None,
    relation: Any = None,
    attributes: FileInput | None = None,
    attributes_key: str | None = None,
    **options: Any,
) -> Snapshots:
    """Read a timed edge list, dynamic GEXF or Pajek with periods as a network for each window of time.

    A window has every edge that exists at some time in it. Repeated edges add up, and the spells of one edge
    are averaged. An edge that changes sign in a window keeps the rows with its latest sign.

    Parameters
    ----------
    file : path, file object or pandas.DataFrame
        The edges, with a time or a start and an end.
    window : float or str, optional
        Its length: a number or, among dates and Unix times, a text such as "month" or "10 days". By default
        there is a snapshot for each distinct instant, or for each whole number in numbered periods.
    cumulative : bool
        Keep each edge from its start on, as in a network that only grows.
    time : optional
        A period ``"FIRST..LAST"`` to which to limit the windows.
    direction, relation, attributes, attributes_key, **options
        As for `read_network`. The direction is inferred once, from all edges.

    Returns
    -------
    Snapshots
        Each has every agent, except those whom the file's node spells or vertex periods leave out.

    Examples
    --------
    >>> import io
    >>> file = io.StringIO("source,target,date\\nAnn,Bo,2024-01-05\\nBo,Cy,2024-03-20\\nAnn,Cy,2024-03-21")
    >>> [network.count_ties() for network in read_snapshots(file, "month", cumulative=True).values()]
    [(1, 0), (1, 0), (3, 0)]
    """
    if isinstance(file, pd.DataFrame):
        edges = convert_to_edges(file, None, ColumnOptions(**options))
    else:
        edges = read_edges(file, **options)
    select_relation(edges, relation)
    if edges.start is None or edges.end is None:
        if edges.lifetimes is None:
            raise InputError(
                "The edges have no times, so there are no snapshots. Head a column with time, date or start."
            )
        edges.start = edges.end = pd.Series(np.nan, range(len(edges.source)))
    start, end, is_date = parse_intervals(edges.start, edges.end)
    lifetimes = (np.zeros(0), np.zeros(0), False)
    if edges.lifetimes is not None:
        lifetimes = parse_intervals(edges.lifetimes["start"], edges.lifetimes["end"])
    starts, ends = np.append(start, lifetimes[0]), np.append(end, lifetimes[1])
    windows = choose_windows(starts, ends, is_date or lifetimes[2], window, None if time == ALL else time)
    if validate_bool("cumulative", cumulative):
        end = np.full(len(end), np.inf)

    edges = replace(edges, start=None, end=None, relation=None)
    _, directed, notes = build_adjacency(edges, direction)
    build = partial(_build_network, edges, start, (direction or "listens") if directed else "undirected")
    combined = build(np.arange(len(start)), is_strict=False)
    note = f"Read as {format_count(len(windows.names), 'snapshot')}{', cumulatively' * cumulative}."
    combined.notes = (notes[0], *_drop_time_notes(edges.notes), note)
    read_node_attributes(combined, attributes, attributes_key, options.get("encoding"))
    require_memory(_BYTES_PER_AGENT * len(combined) * len(windows.names), "Use a longer window.")
    networks = {}
    for name, rows in zip(windows.names, _group_by_window(windows, start, end), strict=True):
        networks[name] = network = build(rows)
        network.attributes, network.notes = combined.attributes, combined.notes
    if edges.lifetimes is not None:
        agents = edges.lifetimes["agent"].to_numpy()
        for name, rows in zip(windows.names, _group_by_window(windows, *lifetimes[:2]), strict=True):
            if len(absent := np.setdiff1d(agents, agents[rows])) == len(combined):
                raise InputError(f"No agent exists at {name}. Give a longer {format_parameter('window')}.")
            networks[name] = networks[name].remove_agents(combined.labels[absent])
    return Snapshots(networks, combined)


def _drop_time_notes(notes: list[str]) -> list[str]:
    """The readers list a column of times among those that they did not use."""
    return [note.partition("Not used:")[0].strip() for note in notes if not note.startswith("Not used:")]


def _group_by_window(windows: Windows, start: np.ndarray, end: np.ndarray) -> list[np.ndarray]:
    """Return for each window the indices of the intervals that overlap it."""
    first, last = windows.find_range(start, end)
    counts = np.maximum(last - first, 0)
    require_memory(_BYTES_PER_ROW * int(counts.sum()), "Use a longer window.")
    rows = np.arange(len(counts)).repeat(counts)
    indices = (first - np.cumsum(counts) + counts)[rows] + np.arange(len(rows))
    bounds = np.cumsum(np.bincount(indices, minlength=len(windows.names)))
    return np.split(rows[indices.astype(np.int16).argsort(kind="stable")], bounds[:-1])


def _build_network(
    edges: EdgeList, start: np.ndarray, direction: str, rows: np.ndarray, is_strict: bool = True
) -> Network:
    edges = replace(edges, attributes=edges.attributes if not is_strict else None, notes=[])
    edges.take_rows(rows)
    if (edges.weight < 0).any():
        edges.take_rows(_select_latest_signs(edges, start[rows], direction != "undirected"))
    return Network(edges, direction=direction)


def _select_latest_signs(edges: EdgeList, start: np.ndarray, directed: bool) -> np.ndarray:
    """Return a mask without the rows whose pair has the opposite sign at a later time."""
    ends = np.array([edges.source, edges.target], np.int64)
    source, target = ends if directed else np.sort(ends, axis=0)
    pair, distinct = pd.factorize(source * len(edges.labels) + target)
    is_negative, latest = (edges.weight < 0).astype(int), np.full((2, len(distinct)), -np.inf)
    np.maximum.at(latest, (is_negative, pair), np.where(edges.weight != 0, start, -np.inf))
    return latest[is_negative, pair] >= latest[1 - is_negative, pair]
