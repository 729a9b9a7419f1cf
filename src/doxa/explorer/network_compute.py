"""The network view's calculation: a run to play back, then the verdict, and any placement or defence."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from doxa.config.media import SimulateSchema
from doxa.config.network import NetworkSchema
from doxa.core.errors import InputError
from doxa.core.formatting import format_count
from doxa.core.interface import format_parameter
from doxa.explorer.network_fields import get_network_values
from doxa.explorer.network_selection import MAX_DRAWN_AGENTS, MAX_DRAWN_EDGES, AgentIndex, Selections
from doxa.explorer.results import Action, Message, Result
from doxa.explorer.script import Expression, Script, wrap_builtin
from doxa.explorer.state import Settings, State
from doxa.media import Society
from doxa.media.placement import formatting as placement_formatting
from doxa.media.stability.formatting import describe_component
from doxa.media.stability.results import Threshold
from doxa.network import format_network

_MAX_FRAMES, _MAX_FRAMES_IF_LARGE, _LARGE_AGENT_COUNT = 200, 50, 4000
_SAMPLE_SIZE = 40
_MAX_QUICK_EDGES = 10_000
_LEARNING_AGENT_COUNTS = range(20, 2001)
_MAX_GROUP_FACTS = 8
_PLACEMENT_TERMS = "A captured agent becomes sure of the false bias; lambda_p is the partisans' grip."


@dataclass(frozen=True)
class AnimationData:
    """What the network view draws."""

    settings: Settings
    society: Society
    selections: Selections
    is_in_camp: np.ndarray
    """Whether each agent would be a partisan without the user's selections."""
    truths: list[float]
    paths: pd.DataFrame
    """Mean beliefs by step and agent. They are of a sample if the network is not drawn."""
    belief: np.ndarray
    """By (frame, theta): the belief of the followed agent, or else the average of the persuadable."""
    votes: np.ndarray
    followed: int | None
    threshold: Threshold | None = None
    """The society's point on the phase diagram, if it has one."""
    targets: tuple[Any, ...] = ()
    """The labels, or pairs of labels, that a placement or defence found."""


def compute_results(script: Script, state: State, context: Expression) -> Iterator[Result]:
    """Yield the run as soon as it is ready, and again with each slow analysis."""
    settings, built_context = state.settings, script.evaluate(context)
    network = NetworkSchema.parse_table(get_network_values(state)).build_network(built_context)
    index = built_context.files.get_or_compute("index", network, partial(AgentIndex, network))
    attributes = [str(name) for name in network.attributes]
    state.options["outlet_by"] = [("", "One outlet for all"), *zip(attributes, attributes, strict=True)]
    values, selections = _get_values(state, index), Selections(state, index)
    model = state.assign_model(script, values | selections.get_schema_values())
    simulate = script.assign("simulate", model.build(context))
    society, source = script.assign("society", simulate.args[0]), script.assign("source", simulate.args[1])
    is_in_camp = script.evaluate(society).is_partisan
    if any(selections.agents[key] for key in ("make_partisan", "make_persuadable")):
        is_in_camp = SimulateSchema.parse_table(values).build_society(built_context).is_partisan

    run, data = _simulate_paths(script, state, simulate, selections, is_in_camp)
    notes = [" ".join(format_network(data.society.network).split())]
    if not index.is_drawn:
        limits = f"{MAX_DRAWN_AGENTS:,} agents or {MAX_DRAWN_EDGES:,} edges"
        notes.append(f"A network of over {limits} is summarised, and the paths are those of a sample.")
    result = Result("", data, data.paths, notes)
    if data.society.is_partisan.all():
        yield replace(result, headline="Every agent is a partisan, so no belief can change.")
        return
    recovery = _describe_recovery(script, settings, run) if settings.intervention else ""
    if settings.outlet_by:
        headline = _describe_groups(script, settings, society, run)
        yield replace(result, headline=recovery or headline)
        return
    if data.society.network.signed or sum(network.count_ties()) > _MAX_QUICK_EDGES:
        yield replace(result, headline=recovery or "Working out where beliefs end…", is_complete=False)
    result = _add_verdict(script, settings, society, source, result)
    if recovery:
        without = Message(f"Without the intervention, {result.headline.removeprefix('In this model, ')}")
        result = replace(result, headline=recovery, findings=[without])
    elif data.society.network.signed and len(network) in _LEARNING_AGENT_COUNTS:
        result = replace(result, findings=_describe_learning(script, settings, simulate))
    if settings.place or settings.defence:
        yield replace(result, is_complete=False)
        result = _add_searches(script, settings, society, source, result)
    yield result


def _get_values(state: State, index: AgentIndex) -> dict[str, Any]:
    """Return the keys of `SimulateSchema`, without the selections."""
    settings, agent_count = state.settings, len(index.network)
    values = state.get_schema_values() | get_network_values(state)
    for key in ("make_partisan", "make_persuadable", "flip_edges", "defence"):
        values.pop(key, None)
    if settings.rival_share:
        if (
            round(settings.partisan_share * agent_count) + round(settings.rival_share * agent_count)
            > agent_count
        ):
            raise InputError(f"partisan_share and {format_parameter('rival_share')} exceed 100% together.")
        values["partisan_share"] = [settings.partisan_share, settings.rival_share]
        values["partisan_bias"] = [settings.partisan_bias, settings.rival_bias]
    if settings.outlet_by and not settings.outlet:
        groups = index.network.attributes.get(settings.outlet_by, pd.Series()).dropna().unique()
        example = ", ".join(f"{group}={bias}" for group, bias in zip(groups, [0.3, 0.7, 0.5], strict=False))
        raise InputError(f"outlet needs a bias for each of {format_count(len(groups), 'group')}: {example}.")
    return values | _get_intervention_values(settings)


def _get_intervention_values(settings: Settings) -> dict[str, Any]:
    if not settings.intervention:
        return {}
    step = settings.intervention_step
    if not isinstance(step, int) or not 0 <= step < settings.steps:
        raise InputError(f"intervention_step must be an integer from 0 to below {format_parameter('steps')}.")
    if settings.intervention != "defend":
        return {f"{settings.intervention}_at": step}
    if not settings.defence or settings.outlet_by:
        raise InputError(
            f"intervention needs a choice for {format_parameter('defence')}, and one outlet for all."
        )
    return {"defend_at": step, "defence": settings.defence}


def _simulate_paths(
    script: Script,
    state: State,
    simulate: Expression,
    selections: Selections,
    is_in_camp: np.ndarray,
) -> tuple[Expression, AnimationData]:
    settings, index = state.settings, selections.index
    society, source = script.evaluate(simulate).args
    agent_count = len(society.network)
    frame_count = _MAX_FRAMES if agent_count <= _LARGE_AGENT_COUNT else _MAX_FRAMES_IF_LARGE
    options = {"every": max(settings.steps // frame_count, 1), "keep_beliefs": False}
    record = (
        ["paths", "average"] + ["votes"] * (not index.is_drawn) + ["recovery"] * bool(settings.intervention)
    )
    sample = (
        {} if index.is_drawn else {"agents": simulate.args[0].network.labels[:: agent_count // _SAMPLE_SIZE]}
    )
    run = script.assign("run", simulate(record=record, **options, **sample))
    paths = script.assign("paths", run["path"].sel(replica=0).to_pandas())
    script.add_fact(
        f"Final mean belief of {'all' if index.is_drawn else 'a sample'}",
        paths.iloc[-1].mean(),
        ".3f",
        "The outlet's bias, as the agents estimate it on average.",
    )
    outputs, followed = script.evaluate(run), None
    belief = _normalise_rows(outputs["average_belief"].values[0])
    for name in selections.agents["follow"][-1:]:
        followed = index.indices[name]
        labels = society.network.labels[[followed]].tolist()
        alone = script.assign("alone", simulate(record=["paths", "snapshots"], agents=labels, **options))
        belief = np.nan_to_num(script.evaluate(alone)["snapshot"].values[0, :, 0])
        if np.isfinite(script.evaluate(final := alone["path"].values[0, -1, 0])):  # NaN if it was removed
            script.add_fact(f"Agent {name} at the end", final, ".3f", "Its mean belief.")
    votes = np.zeros_like(belief) if index.is_drawn else _normalise_rows(outputs["votes"].values[0])
    truths = np.unique(source.true_bias(np.zeros(1, int))).tolist()
    data = AnimationData(
        settings, society, selections, is_in_camp, truths, script.evaluate(paths), belief, votes, followed
    )
    return run, data


def _normalise_rows(rows: np.ndarray) -> np.ndarray:
    """Return rows that sum to 1, or to 0 if no agent is persuadable."""
    rows = np.nan_to_num(rows)
    return rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-9)


def _describe_recovery(script: Script, settings: Settings, run: Expression) -> str:
    times = script.assign("recovery", run["agent_recovery_time"].sel(replica=0).to_pandas().dropna())
    values = script.evaluate(times)
    recovered_count = int(np.isfinite(values).sum())
    explanation = "Steps from the intervention until they were first 90% sure of the truth."
    for label, time in [("Half recover within", times.median()), ("All recover within", times.max())]:
        if recovered_count and np.isfinite(script.evaluate(time)):
            script.add_fact(label, time, ",.0f", explanation)
    return (
        f"In this run, {recovered_count:,} of {format_count(len(values), 'persuadable agent')} become "
        f"sure of the truth between the intervention at step {settings.intervention_step:,} and step "
        f"{settings.steps:,}."
    )


def _describe_groups(script: Script, settings: Settings, society: Expression, run: Expression) -> str:
    final = run["path"].sel(replica=0).to_pandas().iloc[-1]
    persuadable = final.drop(wrap_builtin(list)(society.partisans), errors="ignore")
    means = script.assign("means", persuadable.groupby(society.network.attributes[settings.outlet_by]).mean())
    values = script.evaluate(means).dropna()
    for group in values.index[:_MAX_GROUP_FACTS].tolist():
        explanation = "The final mean belief of its persuadable agents."
        script.add_fact(f"{settings.outlet_by} = {group}", means.loc[group], ".3f", explanation)
    return (
        f"In this run, {format_count(len(values), 'group')} with outlets of their own end with mean beliefs "
        f"from {values.min():.2f} to {values.max():.2f}."
    )


def _add_verdict(
    script: Script, settings: Settings, society: Expression, source: Expression, result: Result
) -> Result:
    verdict = script.assign(
        "verdict", script.import_module("doxa").stability(society, source, seed=settings.seed)
    )
    stability, notes = script.evaluate(verdict), list(result.notes)
    script.print_value(verdict.sentence)
    if stability.threshold is not None:
        explanation = "How strongly partisans reach the agents most sheltered from them, from 0 to 1."
        script.add_fact("Partisans' grip, λp", verdict.threshold.lambda_p, ".3f", explanation)
        if stability.critical_lambda_p is not None:
            explanation = "Above this, peer pressure outweighs the evidence."
            script.add_fact("Grip needed to win", verdict.critical_lambda_p, ".3f", explanation)
        if len(stability.pieces) > 1:
            component = describe_component(stability)
            notes.append(f"The numbers and phase diagram are for the largest component: {component}.")
    if stability.growth_rate is not None and np.isfinite(stability.growth_rate):
        explanation = "Above 0, a small doubt about the settled belief grows; below 0 it dies out."
        script.add_fact("Growth of doubt per step", verdict.growth_rate, "+.4f", explanation)
    data = replace(result.plot_data, threshold=stability.threshold)
    return replace(result, headline=stability.sentence, plot_data=data, notes=[*notes, *stability.notes])


def _describe_learning(script: Script, settings: Settings, simulate: Expression) -> list[Message]:
    """Count those who settle on the right and on a wrong bias. Their times compare only once all settle."""
    learning = script.assign("learning", simulate(record="learning", keep_beliefs=False))
    persuadable = learning["agent_learning_time"].sel(replica=0).to_pandas()
    table = persuadable.to_frame("step").assign(right=learning["right"].values[0])
    agents = script.assign("agents", table.drop(wrap_builtin(list)(simulate.args[0].partisans)))
    unsettled = script.assign("unsettled", agents["step"] > settings.steps)
    unsettled_count = int(script.evaluate(unsettled).sum())
    for name, condition in [("right", "right"), ("wrong", "not right")]:
        steps = agents.query(f"{condition} and step <= {settings.steps}")["step"]
        script.add_fact(
            f"Settled and {name}", steps.count(), ",", "Agents whose beliefs have stopped changing."
        )
        if not unsettled_count and len(script.evaluate(steps)):
            script.add_fact(f"Half of the {name} settle by step", steps.median(), ",.0f")
    if not unsettled_count:
        return []
    script.add_fact("Not settled", unsettled.sum(), ",", "They count as neither right nor wrong.")
    text = (
        f"The run is too short to say who settles first: {unsettled_count:,} of "
        f"{format_count(len(script.evaluate(agents)), 'persuadable agent')} had not settled by step "
        f"{settings.steps:,}. Raise {format_parameter('steps')}; some may never settle."
    )
    return [Message(text)]


def _add_searches(
    script: Script,
    settings: Settings,
    society: Expression,
    source: Expression,
    result: Result,
) -> Result:
    """Add the worst placement and the smallest defence. If one does not exist, the run is still shown."""
    findings, targets = list(result.findings), []
    if settings.place:
        options = {"source": source, "bias": settings.partisan_bias, "seed": settings.seed}
        try:
            worst_placement = script.import_module("doxa").worst_placement
            placement = script.assign("placement", worst_placement(society, settings.place, **options))
        except InputError as error:
            findings.append(Message(f"No placement: {error}", fields=["place"]))
        else:
            script.print_value(placement)
            targets += (agents := script.evaluate(placement).agents)
            action = Action("Make them partisans", "addPartisans", [list(map(str, agents)), {"place": None}])
            text = " ".join(placement_formatting.format_placement(script.evaluate(placement)))
            findings.append(Message(f"{text} {_PLACEMENT_TERMS}", [action]))
    if settings.defence:
        actions = [Action("Apply it during the run", "setValues", [{"intervention": "defend"}])]
        actions *= settings.intervention != "defend"
        try:
            smallest_defence = script.import_module("doxa").smallest_defence
            search = smallest_defence(society, source, action=settings.defence, seed=settings.seed)
            defence = script.assign("defence", search)
        except InputError as error:
            findings.append(Message(f"No defence: {error}"))
        else:
            script.print_value(defence)
            targets += script.evaluate(defence).targets
            findings.append(
                Message(" ".join(placement_formatting.format_defence(script.evaluate(defence))), actions)
            )
    return replace(result, findings=findings, plot_data=replace(result.plot_data, targets=tuple(targets)))
