"""Section 6: allies on sparse networks, by their distance from the nearest partisan."""

from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.artist import setp
from matplotlib.figure import Figure

import doxa
from doxa.papers.bu.panels import AGENT_COLOURS, SHARE_LABEL, draw_paths, draw_triad, draw_triad_beliefs
from doxa.papers.bu.setups import (
    AGENTS,
    FALSE_BIAS,
    LEARNING_RATE,
    STEPS,
    build_hub_society,
    build_scale_free,
    format_size,
    list_seeds,
    run_ensemble,
    run_society,
    tabulate_agents,
)
from doxa.papers.claims import Claim, attach_size
from doxa.papers.layouts import create_panels
from doxa.plot.style import BLACK, PALETTE

_DISTANCE, _CONFIDENCE = "partisan_distance", "confident_steps"


def b25(full: bool = False) -> list[Claim]:
    """On a path, the agent next to the partisan believes it more."""
    snapshot = run_society(_build_path(), record="snapshots")["snapshot"]
    near, far = snapshot.sel(theta=FALSE_BIAS, followed=[2, 3]).values[0].T
    share = np.mean(near[101:] > far[101:])
    return attach_size(
        format_size(1, STEPS),
        Claim("B25.order", "Share of steps after 100 at which it does", "all", share, (1, 1)),
        Claim("B25.near", "Agent 2's mean belief in 0.3", "higher", near[2001:].mean(), (0.55, 0.71)),
        Claim("B25.far", "Agent 3's mean belief in 0.3", "lower", far[2001:].mean(), (0.41, 0.61)),
    )


def b26(full: bool = False) -> list[Claim]:
    """Agents further from a partisan are confident in the truth for longer."""
    societies = [build_scale_free(seed, 3, 1) for seed in list_seeds(100 if full else 10)]
    results = run_ensemble(societies, record=["confidence", "distance"])
    mean = tabulate_agents(results, _DISTANCE, _CONFIDENCE).pivot_table(_CONFIDENCE, "run", _DISTANCE)
    share = np.mean((mean[1] < mean[2]) & (mean[2] < mean[3]))
    statement, size = "Share of networks ordered so from distance 1 to 3", f"{len(societies)} networks"
    claims = [Claim("B26.order", statement, "its one network", share, (0.9, 1), size=size)]
    agents = _simulate_hub_society(full)
    ranges, size = (
        agents.groupby(_DISTANCE)[_CONFIDENCE].agg(np.ptp),
        format_size(agents["run"].nunique(), STEPS),
    )
    size += "; the paper's network is not known, so the partisan is a largest hub"
    for distance, paper_value in {1: 5890, 2: 5766, 3: 3475}.items():
        statement = f"Range of confident steps at distance {distance}"
        claims.append(Claim(f"B26.range_{distance}", statement, paper_value, ranges[distance], size=size))
    return claims


def b27(full: bool = False) -> list[Claim]:
    """Distant agents dwell longer if partisans are few, and less long if they are many."""
    network_count, placement_count = (100, 1000) if full else (15, 200)
    few, some, many = (_summarise_dwells(3, count, network_count)["mean"] for count in (1, 20, 40))
    prefix, reason = "Mean dwell, distance 2 over 1,", "The order reverses earlier, at 10% to 15% partisans."
    claims = attach_size(
        f"{network_count} networks each",
        Claim("B27.few", f"{prefix} 1% partisans", "above 1", few[2] / few[1], (1, np.inf)),
        Claim("B27.further", "The same, distance 3 over 2", "above 1", few[3] / few[2], (1, np.inf)),
        Claim("B27.reversal", f"{prefix} 20% partisans", "about 1", some[2] / some[1], (0.6, 0.9), reason),
        Claim("B27.many", f"{prefix} 40% partisans", "below 1", many[2] / many[1], (0, 1)),
    )
    societies = [build_scale_free(seed, 3, 46) for seed in list_seeds(placement_count)]
    share = np.mean(
        [run[_DISTANCE].values.max() >= 3 for run in run_ensemble(societies, 0, record="distance")]
    )
    statement, size = (
        "Share of networks with a distance of 3 at 46% partisans",
        f"{placement_count:,} networks",
    )
    reason = "With partisans placed at random, an agent so far from them all is very rare from 30% on."
    return [*claims, Claim("B27.reach", statement, "some", share, (0, 0.01), reason, size)]


def _build_path() -> doxa.Society:
    network = doxa.Network(pd.DataFrame({"source": [1, 2], "target": [2, 3]}))
    return doxa.Society(network, LEARNING_RATE, partisans={1: FALSE_BIAS})


@cache
def _simulate_hub_society(full: bool) -> pd.DataFrame:
    """Return each agent's distance and confident steps in each run of `build_hub_society`."""
    result = run_society(build_hub_society(), STEPS, 100 if full else 20, record=["confidence", "distance"])
    return tabulate_agents([result], _DISTANCE, _CONFIDENCE)


def _summarise_dwells(m: int, partisans: int, network_count: int) -> pd.DataFrame:
    """Return the pooled `mean` and the `longest` dwell time of single agents, indexed by distance."""
    societies = [build_scale_free(seed, m, partisans) for seed in list_seeds(network_count)]
    variables = [f"agent_dwell_{name}" for name in ("steps", "count", "longest")]
    agents = tabulate_agents(
        run_ensemble(societies, record=["agent_dwell", "distance"]), _DISTANCE, *variables
    )
    steps, count, longest = (agents.groupby(_DISTANCE)[name] for name in variables)
    return pd.DataFrame({"mean": steps.sum() / count.sum(), "longest": longest.max()})


def figure_12(full: bool = False) -> Figure:
    """Figure 12. Three allies on a path, with the partisan at one end. The other two never agree: the nearer
    one always believes more in the partisan's bias."""
    figure, (network_ax, belief_ax, path_ax) = create_panels("The network", "At step 5,000", "Belief in 0.3")
    snapshot = run_society(_build_path(), 5500, record="snapshots", times=range(5000, 5501))["snapshot"]
    draw_triad(network_ax, _build_path())
    draw_triad_beliefs(belief_ax, snapshot.sel(time=5000), 1)
    for agent in (2, 3):
        belief = snapshot.sel(followed=agent, theta=FALSE_BIAS).squeeze()
        path_ax.plot(belief["time"], belief, color=AGENT_COLOURS[agent], linewidth=0.9)
    path_ax.set(xlabel="Step", ylabel="Belief", xlim=(5000, 5500), ylim=(0, 1))
    return figure


def figure_13(full: bool = False) -> Figure:
    """Figure 13. A Barabási-Albert network of 100 allies (m = 3) whose largest hub is a partisan, coloured by
    distance from it. Agents move together but never agree, and those further away spend more of 10,000 steps
    at least 90% sure of the truth. White dots are means and black bars span the quartiles."""
    figure, (graph_ax, path_ax, ax) = create_panels("The network", "Mean beliefs", "Confidence in the truth")
    society = build_hub_society()
    result = run_society(society, 5100, record=["paths", "distance"], times=range(5000, 5101))
    distances, graph = result[_DISTANCE].values.astype(int), society.network.to_networkx()
    colours, sizes = np.array([BLACK, *PALETTE])[distances], 12 + 6 * society.network.degree
    layout = nx.kamada_kawai_layout(graph)
    nx.draw(graph, layout, graph_ax, node_color=colours, node_size=sizes, edge_color="#CCCCCC", width=0.5)
    for distance, confident_steps in _simulate_hub_society(full).groupby(_DISTANCE)[_CONFIDENCE]:
        colour = PALETTE[int(distance) - 1]
        draw_paths(path_ax, result["path"][..., distances == distance], color=colour, alpha=0.6)
        violin = ax.violinplot(confident_steps, [distance], widths=0.8, showextrema=False)
        setp(violin["bodies"], facecolor=colour, alpha=0.8)
        ax.vlines(distance, *confident_steps.quantile([0.25, 0.75]), color=BLACK, linewidth=5)
        ax.plot(distance, confident_steps.mean(), "o", color="white", markersize=3.5)
    ax.set(
        xlabel="Distance from the partisan", ylabel="Confident steps", xticks=range(1, distances.max() + 1)
    )
    return figure


def figure_14(full: bool = False) -> Figure:
    """Figure 14. The mean dwell time of single agents in Barabási-Albert networks of 100 allies, by distance
    from the nearest partisan; shading reaches the longest. Distant agents dwell longer among few partisans
    and less long among many. A curve ends where no agent is so far away."""
    figure, panels = create_panels("m = 3", "m = 20")
    counts = range(1, AGENTS) if full else (1, 2, 4, 7, 10, 15, 20, 30, 40, 50, 60, 70, 80, 90, 99)
    for ax, m in zip(panels, (3, 20), strict=True):
        summary = pd.concat({n / AGENTS: _summarise_dwells(m, n, 20 if full else 4) for n in counts})
        for (distance, rows), colour in zip(summary.groupby(_DISTANCE), PALETTE[:4], strict=False):
            rows = rows.droplevel(_DISTANCE)
            ax.fill_between(rows.index, rows["mean"], rows["longest"], color=colour, alpha=0.1, linewidth=0)
            ax.semilogy(rows["mean"], ".-", color=colour, markersize=4, label=f"Distance {distance:g}")
        ax.set(xlabel=SHARE_LABEL, ylabel=r"Dwell time $t_d$", xlim=(0, 1), ylim=(1, 1.3 * STEPS))
        ax.legend(frameon=False, loc="lower right")
    return figure
