"""The class methods that generate a `Network`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from doxa.core.errors import InputError
from doxa.core.random import resolve_seed
from doxa.core.validation import validate_bool, validate_float, validate_int
from doxa.network import topologies


class Generators(ABC):
    """The constructors of generated networks, which are undirected and have weights of 1 and -1."""

    @classmethod
    @abstractmethod
    def _from_generator(
        cls,
        weights: sparse.csr_array | float,
        name: str,
        seed: int | None,
        labels: pd.Index | None = None,
        attributes: pd.DataFrame | None = None,
    ) -> Self:
        """Return the network that the generator `name` built."""

    @classmethod
    def complete(cls, agents: int, *, opponents: float = 0.0, seed: int | None = None) -> Self:
        """Generate a complete network. With one sign, no matrix is built until `adjacency` is used.

        Parameters
        ----------
        agents : int
            The number of agents.
        opponents : float
            The share of edges that are negative, chosen at random.
        seed : int, optional
            By default one is drawn, and kept in the network's `seed`.

        Returns
        -------
        Network
        """
        agents, seed = topologies.validate_agent_count(agents), resolve_seed(seed)
        if validate_float("opponents", opponents, 0, 1) in (0, 1) and agents > 1:
            return cls._from_generator(1.0 - 2 * opponents, "complete", None, labels=pd.RangeIndex(agents))
        return cls._from_generator(topologies.build_complete(agents, opponents, seed), "complete", seed)

    @classmethod
    def barabasi_albert(
        cls,
        agents: int,
        ties_each: int,
        *,
        start: str = "star",
        opponents: float = 0.0,
        seed: int | None = None,
    ) -> Self:
        """Generate a network by preferential attachment.

        Parameters
        ----------
        agents : int
            The number of agents.
        ties_each : int
            The edges of each new agent, whose targets are drawn by degree.
        start : {"star", "complete"}
            The initial graph. networkx starts from a star.
        opponents : float
            The share of edges that are negative, chosen at random.
        seed : int, optional
            By default one is drawn, and kept in the network's `seed`.

        Returns
        -------
        Network

        Examples
        --------
        >>> import doxa
        >>> doxa.Network.barabasi_albert(102, 2, opponents=0.25, seed=1).count_ties()
        (150, 50)
        """
        seed = resolve_seed(seed)
        matrix = topologies.build_barabasi_albert(agents, ties_each, start, opponents, seed)
        return cls._from_generator(matrix, "Barabási-Albert", seed)

    @classmethod
    def erdos_renyi(
        cls, agents: int, probability: float, *, opponents: float = 0.0, seed: int | None = None
    ) -> Self:
        """Generate a network in which each pair is connected independently.

        Parameters
        ----------
        agents : int
            The number of agents.
        probability : float
            The probability of each edge.
        opponents : float
            The share of edges that are negative, chosen at random.
        seed : int, optional
            By default one is drawn, and kept in the network's `seed`.

        Returns
        -------
        Network
        """
        seed = resolve_seed(seed)
        return cls._from_generator(
            topologies.build_erdos_renyi(agents, probability, opponents, seed), "Erdős-Rényi", seed
        )

    @classmethod
    def small_world(
        cls,
        agents: int,
        neighbours: int,
        rewiring: float = 0.1,
        *,
        opponents: float = 0.0,
        seed: int | None = None,
    ) -> Self:
        """Generate a Watts-Strogatz network.

        Parameters
        ----------
        agents : int
            The number of agents.
        neighbours : int
            Each agent's degree in the initial ring, an even number.
        rewiring : float
            The probability that an edge gets a random new target.
        opponents : float
            The share of edges that are negative, chosen at random.
        seed : int, optional
            By default one is drawn, and kept in the network's `seed`.

        Returns
        -------
        Network
        """
        seed = resolve_seed(seed)
        matrix = topologies.build_small_world(agents, neighbours, rewiring, opponents, seed)
        return cls._from_generator(matrix, "small-world", seed)

    @classmethod
    def lattice(
        cls,
        rows: int,
        columns: int | None = None,
        *,
        periodic: bool = False,
        opponents: float = 0.0,
        seed: int | None = None,
    ) -> Self:
        """Generate a grid whose agents are numbered row by row.

        Parameters
        ----------
        rows, columns : int
            The shape, which is square by default. One row is a path.
        periodic : bool
            Whether opposite borders are connected.
        opponents : float
            The share of edges that are negative, chosen at random.
        seed : int, optional
            By default one is drawn, and kept in the network's `seed`.

        Returns
        -------
        Network
        """
        seed = resolve_seed(seed)
        matrix = topologies.build_lattice(
            rows, rows if columns is None else columns, validate_bool("periodic", periodic), opponents, seed
        )
        return cls._from_generator(matrix, "lattice", seed if 0 < opponents < 1 else None)

    @classmethod
    def two_camps(
        cls,
        agents: int,
        probability: float = 1.0,
        *,
        split: float = 0.5,
        opponents: float | None = None,
        seed: int | None = None,
    ) -> Self:
        """Generate two camps, with allies within each and opponents between them.

        Parameters
        ----------
        agents : int
            The number of agents.
        probability : float
            The probability of each edge.
        split : float
            The share of agents whose attribute `camp` is 0. They come first, and the others have 1.
        opponents : float, optional
            The share of negative edges, reached by removing random edges of the sign that is in excess.
        seed : int, optional
            By default one is drawn, and kept in the network's `seed`.

        Returns
        -------
        Network
        """
        agents, seed = topologies.validate_agent_count(agents, 2), resolve_seed(seed)
        camp = (np.arange(agents) >= round(agents * validate_float("split", split, 0, 1))).astype(int)
        matrix = topologies.build_two_camps(camp, probability, opponents, seed)
        used_seed = seed if probability < 1 or opponents is not None else None
        return cls._from_generator(matrix, "two-camp", used_seed, attributes=pd.DataFrame({"camp": camp}))

    @classmethod
    def stochastic_block(
        cls,
        agents: int,
        blocks: int | Sequence[int],
        within: float,
        between: float,
        *,
        opponents: float = 0.0,
        seed: int | None = None,
    ) -> Self:
        """Generate communities of allies. The attribute `block` numbers them from 0.

        Parameters
        ----------
        agents : int
            The number of agents.
        blocks : int or sequence of int
            The number of blocks of equal size, or each block's size.
        within, between : float
            The probability of an edge between two agents of the same block, and of different blocks.
        opponents : float
            The share of the edges between blocks that are negative, chosen at random.
        seed : int, optional
            By default one is drawn, and kept in the network's `seed`.

        Returns
        -------
        Network
        """
        agents, seed = topologies.validate_agent_count(agents), resolve_seed(seed)
        if isinstance(blocks, Iterable) and not isinstance(blocks, str):
            sizes = np.array([validate_int("A size in blocks", size, 1, agents) for size in blocks])
            if sizes.sum() != agents:
                raise InputError(
                    f"blocks has sizes that add up to {sizes.sum():,}, not to {agents:,} agents."
                )
        else:
            sizes = np.bincount(np.arange(agents) * validate_int("blocks", blocks, 1, agents) // agents)
        matrix = topologies.build_stochastic_block(sizes, within, between, opponents, seed)
        attributes = pd.DataFrame({"block": np.arange(len(sizes)).repeat(sizes)})
        return cls._from_generator(matrix, "stochastic block", seed, attributes=attributes)

    @classmethod
    def triad(cls, name: str) -> Self:
        """Build one of the papers' triads, with agents 1, 2 and 3.

        Parameters
        ----------
        name : {"G1", "G2", "G3", "G4"}
            G1: all allies. G2: 1 is allied to 2 and 3, who oppose each other. G3: 1 opposes 2 and 3, who
            are allied. G4: all opponents.

        Returns
        -------
        Network
        """
        return cls._from_generator(topologies.build_triad(name), "triad", None, labels=pd.RangeIndex(1, 4))
