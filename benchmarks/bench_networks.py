"""Generating, reading, converting and describing networks, and reading other tables, at three sizes."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy import io, sparse

from benchmarks.harness import (
    Row,
    clock,
    format_duration,
    get_data_directory,
    measure_command,
    measure_seconds,
)
from doxa import Network, read_network, read_polls, read_tosses
from doxa.election import survey_weights
from doxa.network import describe

AGENTS = (100, 1000, 10_000)
Work = Callable[[], object]


def measure_best(work: Work) -> float:
    """Return the best of as many timings as fit in a fifth of a second, or the first if it takes longer."""
    start = clock()
    work()
    first = clock() - start
    return first if first > 0.5 else measure_seconds(work, int(np.clip(0.2 / first, 1, 30)), warm_up=False)


def measure_sizes(
    work: str, sizes: tuple[int, ...], unit: str, build_work: Callable, baseline: str = ""
) -> Row:
    """Return a row for the largest size, with the smaller sizes in its note."""
    times = [list(map(measure_best, build_work(size) if baseline else [build_work(size)])) for size in sizes]
    notes = [
        f"{size:,}: {format_duration(seconds)}" + "".join(f" ({other / seconds:.2g}x)" for other in others)
        for size, (seconds, *others) in zip(sizes[:-1], times, strict=False)
    ]
    seconds, *others = times[-1]
    return Row(f"{work}, {sizes[-1]:,} {unit}", seconds, baseline, *others or [None], "; ".join(notes))


def generate_signed(agents: int) -> Network:
    return Network.barabasi_albert(agents, 3, opponents=0.3, seed=1)


def measure_generators() -> Iterator[Row]:
    Network.barabasi_albert(10, 3)
    for title, doxa_work, baseline_work, arguments in [
        ("Barabási-Albert", Network.barabasi_albert, nx.barabasi_albert_graph, lambda n: (n, 5)),
        ("Erdős-Rényi", Network.erdos_renyi, nx.fast_gnp_random_graph, lambda n: (n, 6 / n)),
        ("Small world", Network.small_world, nx.watts_strogatz_graph, lambda n: (n, 6, 0.1)),
        ("Lattice", Network.lattice, nx.grid_2d_graph, lambda n: (10, n // 10)),
    ]:

        def build_pair(agents, generators=(doxa_work, baseline_work), arguments=arguments):
            return [partial(generate, *arguments(agents)) for generate in generators]

        yield measure_sizes(title, AGENTS, "agents", build_pair, "networkx")
    yield measure_sizes("Two camps", AGENTS, "agents", lambda n: partial(Network.two_camps, n, 6 / n))
    yield measure_sizes(
        "Complete with random signs",
        (30, 100, 1000),
        "agents",
        lambda n: partial(Network.complete, n, opponents=0.5),
    )
    yield measure_sizes(
        "Signed Barabási-Albert", (10**4, 10**5, 10**6), "agents", lambda n: partial(generate_signed, n)
    )


def read_with_pandas(path: Path) -> sparse.csr_array:
    """Read a clean list with no checks and no rule on direction."""
    table = pd.read_csv(path)
    endpoints, labels = pd.factorize(table.iloc[:, :2].to_numpy().ravel())
    half = sparse.csr_array(
        (table["weight"], (endpoints[0::2], endpoints[1::2])), (len(labels),) * 2, dtype=float
    )
    return half + half.T


def measure_network_readers(output_directory: Path) -> Iterator[Row]:
    def write_edge_list(agents: int, prefix: str = "") -> Path:
        if not (path := output_directory / f"{prefix}{agents}.csv").exists():
            edges = (
                generate_signed(agents)
                .to_pandas()
                .drop(columns="type")
                .sample(frac=1, random_state=1)
                .astype(int)
            )
            edges[["source", "target"]] = prefix + edges[["source", "target"]].astype(str)
            edges.to_csv(path, index=False)
        return path

    def read_with_networkx(path: Path, nodetype: type) -> object:
        graph = nx.read_weighted_edgelist(path, comments="source", delimiter=",", nodetype=nodetype)
        return nx.to_scipy_sparse_array(graph)

    for kind, prefix, nodetype in [("numbers", "", int), ("names", "user", str)]:
        for baseline, sizes, work in [
            ("networkx", AGENTS, partial(read_with_networkx, nodetype=nodetype)),
            ("pandas and SciPy, no checks", (1000, 100_000, 300_000 if prefix else 10**6), read_with_pandas),
        ]:

            def build_pair(agents, readers=(read_network, work), prefix=prefix):
                return [partial(read, write_edge_list(agents, prefix)) for read in readers]

            yield measure_sizes(f"Read a list of {kind}", sizes, "agents", build_pair, baseline)
    for agents in (1000, 10**6):
        yield Row(
            f"`doxa inspect`, {agents:,} agents",
            measure_command("inspect", write_edge_list(agents), repeats=1),
        )

    for kind in ("gml", "pajek", "graphml", "gexf"):

        def build_graph_readers(agents, kind=kind):
            getattr(nx, f"write_{kind}")(
                generate_signed(agents).to_networkx(), path := output_directory / f"graph.{kind}"
            )
            return partial(read_network, path), lambda: nx.to_scipy_sparse_array(
                getattr(nx, f"read_{kind}")(path)
            )

        yield measure_sizes(f"Read {kind}", AGENTS, "agents", build_graph_readers, "networkx")

    def build_matrix_readers(agents):
        nx.to_pandas_adjacency(generate_signed(agents).to_networkx(), dtype=int).rename(index=str).to_csv(
            path := output_directory / "m.csv"
        )
        return partial(read_network, path), lambda: sparse.csr_array(
            pd.read_csv(path, index_col=0).to_numpy(float)
        )

    def build_market_readers(agents):
        io.mmwrite(path := output_directory / "m.mtx", generate_signed(agents).adjacency)
        return partial(
            read_network, path
        ), lambda: (read := io.mmread(path, spmatrix=False).tocsr()) != read.T

    yield measure_sizes(
        "Read a matrix", (30, 300, 1000), "agents", build_matrix_readers, "pandas and SciPy, no checks"
    )
    yield measure_sizes(
        "Read Matrix Market",
        (1000, 10_000, 100_000),
        "agents",
        build_market_readers,
        "SciPy, testing symmetry",
    )
    if data := get_data_directory():
        path = data / "networks" / "9_slashdot-small.txt"
        baseline = partial(nx.read_weighted_edgelist, path, create_using=nx.DiGraph, nodetype=int)
        yield Row(
            "Read the Slashdot file",
            measure_best(partial(read_network, path)),
            "networkx",
            measure_best(baseline),
        )


def measure_conversions() -> Iterator[Row]:
    networks = {agents: generate_signed(agents) for agents in AGENTS}
    graphs = {agents: network.to_networkx() for agents, network in networks.items()}
    for title, doxa_work, baseline_work in [
        ("From networkx", lambda n: Network(graphs[n]), lambda n: nx.to_scipy_sparse_array(graphs[n])),
        ("To networkx", lambda n: networks[n].to_networkx(), lambda n: nx.Graph(networks[n].adjacency)),
        ("To pandas", lambda n: networks[n].to_pandas(), lambda n: nx.to_pandas_edgelist(graphs[n])),
        (
            "Components",
            lambda n: networks[n].components(),
            lambda n: list(nx.connected_components(graphs[n])),
        ),
    ]:
        yield measure_sizes(
            title,
            AGENTS,
            "agents",
            lambda n, pair=(doxa_work, baseline_work): [partial(f, n) for f in pair],
            "networkx",
        )
    sizes = (1000, 10_000, 100_000)
    directed = {agents: Network(sparse.triu(generate_signed(agents).adjacency)) for agents in sizes}
    yield measure_sizes("From pandas", sizes, "agents", lambda n: partial(Network, directed[n].to_pandas()))
    yield measure_sizes("From SciPy", sizes, "agents", lambda n: partial(Network, directed[n].adjacency))
    for work in (
        Network.undirected,
        Network.allies,
        Network.signs,
        Network.largest_component,
        Network.balance,
        describe,
    ):
        yield measure_sizes(
            f"`{work.__name__}`", sizes, "agents", lambda n, work=work: partial(work, directed[n])
        )


def measure_table_readers(output_directory: Path) -> Iterator[Row]:
    def write_table(rows: int, melted: bool = False) -> Path:
        random = np.random.default_rng(1)
        table = pd.DataFrame(
            {
                "poll_id": np.arange(rows),
                "date": (pd.Timestamp("2030-01-01") + pd.to_timedelta(np.arange(rows) % 700, "D")).strftime(
                    "%d %b %Y"
                ),
                "pollster": random.choice([f"House {index}" for index in range(30)], rows),
                "sample_size": random.integers(500, 3000, rows),
                **{name: random.integers(150, 300, rows) / 10 for name in ("Red", "Blue", "Green")},
            }
        )
        if melted:
            table = table.melt(table.columns[:4], var_name="answer", value_name="pct")
        else:
            table = table.assign(result=random.choice(["H", "T"], rows), score=random.integers(1, 8, rows))
        table.to_csv(path := output_directory / "table.csv", index=False)
        return path

    sizes = (100, 10_000, 100_000)
    yield measure_sizes(
        "Read a wide poll table", sizes, "polls", lambda n: partial(read_polls, write_table(n))
    )
    yield measure_sizes(
        "Read a long poll table", sizes, "polls", lambda n: partial(read_polls, write_table(n, melted=True))
    )
    yield measure_sizes(
        "Read tosses by date",
        sizes,
        "rows",
        lambda n: partial(read_tosses, write_table(n), column="result", order_by="date"),
    )
    yield measure_sizes(
        "Read a survey", sizes, "rows", lambda n: partial(survey_weights, write_table(n), {"score": 4})
    )


def run_benchmarks() -> Iterator[Row]:
    yield from measure_generators()
    with tempfile.TemporaryDirectory() as output_directory:
        yield from measure_network_readers(Path(output_directory))
        yield from measure_conversions()
        yield from measure_table_readers(Path(output_directory))
