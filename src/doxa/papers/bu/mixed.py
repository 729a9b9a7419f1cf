"""Section 5: allies and opponents together, in triads and in a complete network."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

import doxa
from doxa.papers.bu.panels import AGENT_COLOURS, GRID, draw_paths, draw_triad, draw_triad_beliefs
from doxa.papers.bu.setups import (
    AGENTS,
    FALSE_BIAS,
    LEARNING_RATE,
    STEPS,
    TRUE_BIAS,
    format_size,
    list_seeds,
    run_ensemble,
    run_society,
)
from doxa.papers.claims import Claim, attach_size
from doxa.papers.layouts import create_panels
from doxa.plot.style import BLACK, BLUE, GREEN, SKY, VERMILION, create_figure

_SCRIPT_WIDTH = 0.01  # the partisan width in the authors' scripts; the stated 0.001 covers a single bin
_WIDTH_REASON = "It needs the partisan width 0.01 of the authors' scripts. The paper states 0.001."
_MIN_AGREEMENT_STEPS = 1000


def b20(full: bool = False) -> list[Claim]:
    """Without partisans, only the ally of two opponents is turbulent."""
    runs = 300 if full else 50
    g2, g3 = (_measure_activity(_build_triad(name), runs) for name in ("G2", "G3"))
    g2_settled, g3_settled = (np.mean(activity.to_numpy() == 0) for activity in (g2[[2, 3]], g3))
    return attach_size(
        format_size(runs, STEPS),
        Claim("B20.torn", "G2: agent 1's restless late steps", "turbulent", g2[1].mean(), (0.85, 1)),
        Claim("B20.others", "G2: share of agents 2 and 3 settled", "all", g2_settled, (0.95, 1)),
        Claim("B20.balanced", "G3: share of agents settled", "all", g3_settled, (0.95, 1)),
    )


def b21(full: bool = False) -> list[Claim]:
    """Two opponents who share a partisan ally are both turbulent."""
    runs = 300 if full else 100
    societies = (_build_triad("G2", 1, width) for width in (_SCRIPT_WIDTH, 0))
    wide, narrow = (np.mean(_measure_activity(society, runs).to_numpy() == 0) for society in societies)
    return attach_size(
        format_size(runs, STEPS),
        Claim("B21.wide", "G2p1, width 0.01: share of agents settled", "none", wide, (0, 0.02)),
        Claim("B21.stated", "The same at the stated width", "none", narrow, (0.08, 0.38), _WIDTH_REASON),
    )


def b22(full: bool = False) -> list[Claim]:
    """A partisan's opponents learn the truth."""
    runs, societies = 300 if full else 50, [_build_triad("G2", 2), _build_triad("G3", 1)]
    g2, g3 = (run_society(society, STEPS, runs)["belief"].sel(theta=TRUE_BIAS) for society in societies)
    alone, allied = g2.sel(agent=3).values.min(), g3.sel(agent=[2, 3]).values.min()
    activity, band = _measure_activity(societies[0], runs)[1].mean(), (0.99, 1 + 1e-12)
    return attach_size(
        format_size(runs, STEPS),
        Claim("B22.alone", "G2p2: agent 3's least belief in the truth", 1.0, alone, band),
        Claim("B22.torn", "G2p2: agent 1's restless late steps", "turbulent", activity, (0.91, 0.98)),
        Claim("B22.allied", "G3p1: least belief in the truth", 1.0, allied, band),
    )


def b23(full: bool = False) -> list[Claim]:
    """A partisan's ally agrees for thousands of steps, then breaks away."""
    runs = 1000 if full else 100
    wide, narrow = (_simulate_g3p2_dwells(width, runs) for width in (_SCRIPT_WIDTH, 0))
    break_step, break_share = _find_break_steps(wide).median(), np.mean(_find_break_steps(narrow) < STEPS)
    learning_time = wide.query("agent == 1 and length >= 99").groupby("replica")["start"].min().median()
    statement = "Share who break away at the stated width"
    return attach_size(
        format_size(runs, STEPS),
        Claim("B23.wide", "G3p2, width 0.01: median step of the break", 6100, break_step, (5600, 6800)),
        Claim("B23.stated", statement, "its one run", break_share, (0, 0.1), _WIDTH_REASON),
        Claim("B23.learnt", "Agent 1's median learning time", "1,119 in one run", learning_time, (131, 1731)),
    )


def b24(full: bool = False) -> list[Claim]:
    """With random signs, only the partisan's allies take up its bias, and the system never settles."""
    societies = [_build_random_signs(seed) for seed in list_seeds(100 if full else 20)]
    shares = []
    for society, result in zip(societies, run_ensemble(societies, record="learning"), strict=True):
        signs, believes = society.network.to_numpy()[0], result["belief"].sel(theta=FALSE_BIAS).values[0] > 0
        has_learnt = result["learning_time"].item() < np.inf
        shares.append([believes[signs > 0].mean(), 1 - believes[signs < 0].mean(), has_learnt])
    allies, opponents, learnt = np.mean(shares, axis=0)
    return attach_size(
        f"{len(societies)} networks",
        Claim("B24.allies", "Its allies with some belief in 0.3", "all", allies, (0.85, 1)),
        Claim("B24.opponents", "Its opponents with none", "typical", opponents, (0.85, 1)),
        Claim("B24.system", "Share of systems that learn", "none", learnt, (0, 0)),
    )


def _build_triad(name: str, partisan: int | None = None, width: float = 0) -> doxa.Society:
    partisans = {partisan: FALSE_BIAS} if partisan else {}
    return doxa.Society(doxa.Network.triad(name), LEARNING_RATE, partisans=partisans, partisan_width=width)


def _build_random_signs(seed: int) -> doxa.Society:
    network = doxa.Network.complete(AGENTS, opponents=0.5, seed=seed)
    return doxa.Society(network, LEARNING_RATE, partisans={0: FALSE_BIAS})


def _measure_activity(society: doxa.Society, runs: int) -> pd.DataFrame:
    """Return, by run and persuadable agent, the share of steps in the second half that are not quiet."""
    first_half = run_society(society, STEPS // 2, runs, record="agent_dwell")
    quiet_steps = doxa.resume(first_half, STEPS // 2)["agent_dwell_steps"] - first_half["agent_dwell_steps"]
    return 1 - quiet_steps.to_pandas().loc[:, ~society.is_partisan] / (STEPS // 2)


def _simulate_g3p2_dwells(width: float, runs: int) -> pd.DataFrame:
    """Return a row for each dwell interval of each agent in G3p2."""
    result = run_society(_build_triad("G3", 2, width), STEPS, runs, record="agent_dwell_intervals")
    columns = ("replica", "agent", "start", "length", "mean_belief")
    return pd.DataFrame({name: result[f"agent_interval_{name}"] for name in columns})


def _find_break_steps(dwells: pd.DataFrame) -> pd.Series:
    """Return, by run, the last step of agent 3's first dwell if that is long and at the partisan's bias."""
    first = dwells.query("agent == 3").groupby("replica").first()
    return first.query(f"length >= {_MIN_AGREEMENT_STEPS} and mean_belief < 0.31").eval("start + length - 1")


def figure_8(full: bool = False) -> Figure:
    """Figure 8. The four triads, and the four ways to put a partisan (grey) in the mixed ones. Blue lines
    join allies, and red dashes join opponents."""
    figure = create_figure(9, 4.4)
    cases = [*((f"G{kind}", None) for kind in range(1, 5)), ("G2", 1), ("G2", 2), ("G3", 1), ("G3", 2)]
    for ax, (name, partisan) in zip(figure.subplots(2, 4).flat, cases, strict=True):
        draw_triad(ax, _build_triad(name, partisan))
        ax.set_title(f"{name}p{partisan}" if partisan else name)
    return figure


def figure_9(full: bool = False) -> Figure:
    """Figure 9. The unbalanced triad, with the partisan width 0.01 of the authors' scripts. If the partisan
    is allied to both opponents (G2p1), neither settles. If it is one of them (G2p2), the other learns the
    truth and their common ally is torn."""
    figure, panels = create_panels("G2p1 at step 5,000", "G2p1", "G2p2 at step 5,000", "G2p2")
    _draw_triad_run(panels[:2], "G2", 1, 5000)
    _draw_triad_run(panels[2:], "G2", 2, 5000)
    return figure


def figure_10(full: bool = False) -> Figure:
    """Figure 10. The triad G3p2, in the first run where agent 3 sits with the partisan for long. It then
    breaks away towards 0.45. The cause is no streak of heads, but the far tail of the partisan's belief
    growing: at the stated partisan width, on the same tosses, it never happens (dotted)."""
    figure, panels = create_panels("At step 8,000", "Mean beliefs")
    replica = _find_break_steps(_simulate_g3p2_dwells(_SCRIPT_WIDTH, 20)).index[0]
    _draw_triad_run(panels, "G3", 2, 8000, replica)
    control = run_society(_build_triad("G3", 2), record="paths", agents=[3], first_replica=replica)["path"]
    panels[1].plot(control.values.ravel(), ":", color=BLACK, linewidth=2, label="Agent 3, stated width")
    panels[1].legend(frameon=False, loc="center left")
    return figure


def figure_11(full: bool = False) -> Figure:
    """Figure 11. A complete network of 100 with random signs and one partisan. Most belief lies near the
    truth, and only the partisan's allies keep some at 0.3. They never settle; its opponents may dwell for
    thousands of steps. Shown are an ally, and the opponents with the shortest, middle and longest spell of
    dwelling."""
    figure, (belief_ax, path_ax) = create_panels("Beliefs at step 10,000", "Four agents")
    society = _build_random_signs(1)
    result, signs = run_society(society, record=["paths", "agent_dwell"]), society.network.to_numpy()[0]
    final = result.isel(replica=0).assign(sign=("agent", signs)).drop_sel(agent=0)
    beliefs, opponent_count = final.sortby(["sign", "mean_belief"])["belief"], np.sum(signs < 0)
    mesh = belief_ax.pcolormesh(GRID, np.arange(AGENTS - 1), beliefs, norm=LogNorm(1e-4, 1), cmap="Blues")
    figure.colorbar(mesh, ax=belief_ax, label="Belief")
    belief_ax.axhline(opponent_count - 0.5, color=BLACK, linewidth=0.8)
    ticks = [opponent_count / 2, (opponent_count + AGENTS) / 2]
    belief_ax.set_yticks(ticks, ["Opponents", "Allies"], rotation=90, va="center")
    belief_ax.set(xlabel=r"Bias $\theta$", ylabel="The partisan's", xlim=(0.175, 0.825))
    ranked = result["agent_dwell_longest"].to_pandas().iloc[0][signs < 0].sort_values().index
    agents = signs.argmax(), ranked[0], ranked[len(ranked) // 2], ranked[-1]
    colours = {"Ally": VERMILION, "Shortest": SKY, "Middle": BLUE, "Longest": GREEN}
    for agent, (label, colour) in zip(agents, colours.items(), strict=True):
        draw_paths(path_ax, result["path"].sel(followed=agent), color=colour, linewidth=0.9, label=label)
    path_ax.set_ylim(0.27, 0.8)
    path_ax.legend(frameon=False, ncols=4, loc="upper center")
    return figure


def _draw_triad_run(panels: list[Axes], name: str, partisan: int, step: int, replica: int = 0) -> None:
    """Draw one run of a triad in two panels: its beliefs at `step`, and its paths."""
    society = _build_triad(name, partisan, _SCRIPT_WIDTH)
    result = run_society(society, record=["paths", "snapshots"], first_replica=replica)
    draw_triad_beliefs(panels[0], result["snapshot"].sel(time=step), partisan)
    for agent, colour in AGENT_COLOURS.items():
        if agent != partisan:
            draw_paths(panels[1], result["path"].sel(followed=agent), color=colour, alpha=0.85)
