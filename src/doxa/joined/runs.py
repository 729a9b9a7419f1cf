"""Simulation of a campaign on a network."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from doxa.core.intervals import estimate_share
from doxa.core.memory import require_memory
from doxa.core.progress import ProgressOption, accept_progress, scale_progress
from doxa.core.validation import validate_bool, validate_int
from doxa.election.model.news import News
from doxa.election.model.signals import RandomStreams
from doxa.election.model.voters import INFORMED, Belief
from doxa.election.race import Race
from doxa.io.netcdf import build_metadata
from doxa.joined import formatting, polling
from doxa.joined.agent_outcomes import AgentOutcomes
from doxa.joined.agents import PerAgent
from doxa.joined.config import CampaignConfig
from doxa.joined.evidence import EvidenceModel, NewsConfig
from doxa.network.coordinates import build_agent_coordinates, to_coordinate_values


@accept_progress("Simulating")
def campaign(
    race: Race,
    network: Any,
    news: News = None,
    *,
    category: PerAgent = 1,
    peer_pressure: PerAgent = 20.0,
    steps: int = 256,
    replicas: int = 1,
    seed: int | None = None,
    priors: PerAgent = None,
    follows: PerAgent = True,
    reach: PerAgent = True,
    partisans: Any = None,
    groups: Any = None,
    group_priors: Any = None,
    aware_of: Belief = None,
    truth: Hashable | None = None,
    every: int = 1,
    flips: bool = True,
    per_agent: bool = False,
    tolerance: float = 1e-3,
    first_replica: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    progress: ProgressOption = None,
) -> xr.Dataset:
    """Simulate agents who apply Bayes' rule to an election's news and then mix beliefs with their peers.

    y_i = L_i x_i / sum(L_i x_i),  z_i = y_i + mu / d_i sum_j A_ij (y_j - y_i),  x_i = z_i+ / sum(z_i+),

    where L_i is the step's likelihood for agent i, and mu = (1 - exp(-2 peer_pressure dt)) / 2. A per-agent
    argument is one value for all, a sequence in the order of ``network.labels``, or a mapping by label.

    Parameters
    ----------
    race : Race
        The candidates, their shares and the information rate.
    network : Network
        Or anything that `Network` accepts.
    news : FakeNews or list of FakeNews, optional
        The actual fake news.
    category : per-agent int or str
        "unaware", "wary" or "informed", or 1 to 3. Agents that a mapping omits are unaware.
    peer_pressure : per-agent float
        The mixing rate per unit of time.
    priors : per-agent shares, optional
        The initial beliefs; by default, and for omitted agents, the race's shares.
    follows : per-agent bool or list of candidates
        The candidates whose channels an agent follows, or booleans with shape (agent, candidate). Omitted
        agents follow all.
    reach : per-agent bool, or group names
        Who receives the fake news. It may have the shape (agent, source). Omitted agents receive none.
    partisans : mapping, optional
        Each partisan's candidate or fixed shares, by label.
    groups : str or per-agent keys, optional
        The name of a node attribute, or each agent's group.
    group_priors : mapping or pandas.DataFrame, optional
        Shares by group, in place of `priors`. They are rescaled so that the mean prior of all agents is the
        race's shares, and the odds ratios between groups stay.
    every : int
        Poll at each multiple of this many steps, and on election day.
    flips : bool
        Also run each replica without fake news, on the same draws.
    per_agent : bool
        Also keep each agent's outcome on election day, and measure the polarisation.
    device : {"cpu", "cuda"}
        Where the network engine runs.
    steps, replicas, seed, aware_of, truth, tolerance, first_replica, threads, progress
        As for `Race.simulate`.

    Returns
    -------
    xarray.Dataset
        The mean belief `share` and the `votes` by (replica, time, candidate), and with `groups`,
        `group_share` and `group_votes`; each replica's `truth` and `winner`; and `win_probability`. With
        `flips`, also `clean_winner`, `clean_win_probability`, `flipped` and `flip_probability`. Each
        probability has the attribute `runs`, and a 95% interval in `NAME_low` and `NAME_high`. With
        `per_agent`, also `agent_belief`, `agent_vote_probability`, `agent_flip_probability` and the measures
        of `doxa.polarisation`.

    Notes
    -----
    This joins the agents of Bu and Melatos (2023) to the voters of Brody and Meier.

    Examples
    --------
    >>> import doxa
    >>> race = doxa.Race({"Yes": 0.495, "No": 0.505}, rate=0.3)
    >>> news = doxa.FakeNews("Yes", 1.5, decay=4.0, frequency=4.0)
    >>> network = doxa.Network.complete(10)
    >>> run = campaign(race, network, news, category={0: "informed"}, steps=16, replicas=1000, seed=1)
    >>> bool(run["win_probability"].sel(candidate="Yes") > run["clean_win_probability"].sel(candidate="Yes"))
    True
    """
    config = CampaignConfig(
        NewsConfig(race, news, aware_of, truth, steps, tolerance), network, category=category,
        peer_pressure=peer_pressure, priors=priors, follows=follows, reach=reach, partisans=partisans,
        groups=groups, group_priors=group_priors, threads=threads, device=device,
    )  # fmt: skip
    streams, steps = RandomStreams.create(seed, replicas, first_replica), config.news.steps
    times = np.append(np.arange(0, steps, validate_int("every", every, 1)), steps)
    poll_values = len(streams.replicas) * len(times) * len(race.candidates)
    require_memory(16 * poll_values * (2 * len(config.group_sizes) + 1), "Lower replicas, or raise every.")

    scenarios = [config.traits, config.traits.assign_category(INFORMED)][: 1 + validate_bool("flips", flips)]
    model = EvidenceModel(config.news, scenarios, config.threads)
    outcomes = (
        AgentOutcomes(config, len(streams.replicas), flips) if validate_bool("per_agent", per_agent) else None
    )
    belief, votes, winner, clean = _simulate_replicas(
        config, model, streams, times.tolist(), outcomes, progress
    )

    names = to_coordinate_values(race.index)
    variables = _build_paths(config, belief, votes)
    variables["truth"] = ("replica", names[streams.draw_truth(race, truth)])
    for prefix, indices in [("", winner), ("clean_", clean)][: len(scenarios)]:
        variables[f"{prefix}winner"] = ("replica", names[indices])
        counts = np.bincount(indices, minlength=len(names))
        variables |= _build_probability(f"{prefix}win_probability", "candidate", counts, len(winner))
    if flips:
        variables["flipped"] = ("replica", winner != clean)
        variables |= _build_probability("flip_probability", (), (winner != clean).sum(), len(winner))
    coordinates = {
        "replica": streams.replicas.start + np.arange(len(winner)),
        "time": np.linspace(0, race.horizon, steps + 1)[times],
        "candidate": names,
        **({} if config.group_names is None else {"group": to_coordinate_values(config.group_names)}),
    }
    if outcomes:
        variables |= outcomes.build_variables()
        coordinates |= build_agent_coordinates(config.society.network, {*variables, *coordinates})
    notes = formatting.format_notes(config.is_homogeneous(model.audiences[0]), config.society.network.signed)
    metadata = build_metadata(
        "campaign", seed=streams.seed, steps=steps, agents=len(config.group), race=repr(race),
        news=repr(news), aware_of=repr(aware_of), tolerance=tolerance, notes=notes,
        peer_pressure=float(peer_pressure) if np.isscalar(peer_pressure) else "per agent",  # type: ignore[arg-type]
    )  # fmt: skip
    return xr.Dataset(variables, coordinates, metadata)


def _simulate_replicas(
    config: CampaignConfig,
    model: EvidenceModel,
    streams: RandomStreams,
    times: list,
    outcomes: AgentOutcomes | None,
    progress: Any,
) -> list[np.ndarray]:
    """Return the belief, votes and winners in the first scenario and the winners in the last."""
    (audience, clean_audience), batches = model.audiences[[0, -1]], []
    for batch, report in model.split_replicas(len(streams.replicas), progress):
        tie_breakers = polling.draw_tie_breakers(config, streams.select_batch(batch))
        evidence = model.simulate_evidence(streams.select_batch(batch), scale_progress(report, 0, 0.3))
        simulate = partial(polling.simulate_polls, config, evidence, per_agent=outcomes is not None)
        polls = clean = simulate(audience, times, scale_progress(report, 0.3, 0.8))
        if (audience != clean_audience).any():
            clean = simulate(clean_audience, times[-1:], scale_progress(report, 0.8, 1))
        if outcomes:
            outcomes.add_batch(batch, polls.final_belief, clean.final_belief)
        winners = (
            polling.decide_elections(one.votes[:, -1].sum(axis=1), tie_breakers) for one in (polls, clean)
        )
        batches.append((polls.belief, polls.votes, *winners))
    if progress:
        progress(1.0)
    return [np.concatenate(parts) if len(parts) > 1 else parts[0] for parts in zip(*batches, strict=True)]


def _build_paths(config: CampaignConfig, belief: np.ndarray, votes: np.ndarray) -> dict[str, Any]:
    dims, group_dims = ("replica", "time", "candidate"), ("replica", "time", "group", "candidate")
    sizes = config.group_sizes
    totals = [np.einsum("rtgc->rtc", poll) if len(sizes) > 1 else poll[:, :, 0] for poll in (belief, votes)]
    paths: dict[str, Any] = {"share": (dims, totals[0] / sizes.sum()), "votes": (dims, totals[1])}
    if config.group_names is not None:
        paths["group_share"] = (group_dims, belief / sizes[:, None])
        paths |= {"group_votes": (group_dims, votes), "group_size": ("group", sizes)}
    return paths


def _build_probability(name: str, dims: Any, counts: np.ndarray, runs: int) -> dict[str, Any]:
    """Return the variables `name`, `name`_low and `name`_high: a share of `runs`, with its 95% interval."""
    value, low, high = np.vectorize(estimate_share)(counts, runs)
    return {name: (dims, value, {"runs": runs}), f"{name}_low": (dims, low), f"{name}_high": (dims, high)}
