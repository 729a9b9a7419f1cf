"""`doxa stability`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from doxa.cli.console import AsJson, FigurePath, Seed, declare_output, list_written, print_result
from doxa.config.context import BuildContext
from doxa.config.media import StabilitySchema
from doxa.config.schema import Count, ModelSchema, Option, restrict_range
from doxa.core import defaults
from doxa.core.errors import InputError
from doxa.core.progress import show_progress

if TYPE_CHECKING:
    from doxa.media import Coin, Society
    from doxa.media.stability import StabilityResult

_DEFAULT_EXPOSED = 5
_UNREQUESTED_EFFORT = 0.3
_MAX_UNREQUESTED_SIZE = 100_000  # agents plus edges; above it, a simulated exposure takes minutes
_DEFEND_HELP = "How to free the captured agents; by default remove and cut, if most are captured allies."


class AnalysisOptions(ModelSchema):
    """Further questions."""

    exposed: Annotated[Count | None, Option("List the N most exposed agents; by default 5.", "N")] = None
    place: Annotated[int | None, Option("Find the worst place for this many more partisans.")] = None
    place_for: Annotated[str, Option("What those maximise.", "capture|turbulence")] = "capture"
    worst_belief: Annotated[
        str | None, Option("Find the partisans' belief that maximises this.", "error|doubt|turbulence")
    ] = None
    takeover: Annotated[bool, Option("Find the fewest partisans who would win.")] = False
    defend: Annotated[list[str] | None, Option(_DEFEND_HELP, "remove|convert|cut|none", may_repeat=True)] = (
        None
    )
    target_share: Annotated[
        float,
        restrict_range(1e-12, 1),
        Option("The share of agents that a takeover must capture, or a defence free."),
    ] = 1.0
    largest_piece: Annotated[bool, Option("Defend only the component with most captured agents.")] = False
    component_of: Annotated[str | None, Option("Give the numbers for this agent's component.", "AGENT")] = (
        None
    )
    effort: Annotated[float, Field(ge=1e-6), Option("Scale the budget of those searches.")] = 1.0
    capture_by: Annotated[int | None, Option("Simulate the probability of capture by this step.", "STEP")] = (
        None
    )
    replicas: Annotated[int, Option("The number of runs for that.")] = 1000
    reduced: Annotated[bool, Option("In them, let one agent stand in for the network.")] = False

    def run_analyses(
        self, society: "Society", coin: "Coin", result: "StabilityResult", bias: Any, seed: int
    ) -> tuple[dict[str, Any], list[str]]:
        """Return each analysis by name, and the reason for each default analysis that was skipped."""
        from doxa.media import placement
        from doxa.media.stability import capture

        self._require_with("place_for", "place")
        analyses: dict[str, Any] = {}
        skipped: list[str] = []

        def run_analysis(
            name: str, is_requested: bool, function: Any, *arguments: Any, **keywords: Any
        ) -> None:
            try:
                with show_progress(name.replace("_", " ").capitalize()) as report_progress:
                    analyses[name] = function(
                        society, *arguments, seed=seed, progress=report_progress, **keywords
                    )
            except InputError as error:
                if is_requested:
                    raise
                skipped.append(f"No {name.replace('_', ' ')}: {error}")

        attack = {
            "source": coin,
            "bias": None if bias == defaults.PARTISAN_BIAS else bias,
            "effort": self.effort,
        }
        if self.capture_by is not None:
            options = self._select_arguments("replicas", "reduced")
            run_analysis("capture", True, capture, coin, self.capture_by, **options)
        network = society.network
        is_large = len(network) + sum(network.count_ties()) > _MAX_UNREQUESTED_SIZE
        if (
            self.exposed is None
            and is_large
            and (network.directed or network.signed or network.components().any())
        ):
            skipped.append("Exposure takes long on this network. Add --exposed 5 to rank its agents.")
        elif self.exposed != 0:
            run_analysis("exposure", False, placement.exposure, self.exposed or _DEFAULT_EXPOSED, **attack)
        if self.place is not None:
            search = placement.worst_placement
            run_analysis("placement", True, search, self.place, objective=self.place_for, **attack)
        if self.worst_belief is not None:
            options = {"objective": self.worst_belief, "effort": self.effort}
            run_analysis("worst_belief", True, placement.worst_belief, coin, **options)
        if self.takeover:
            run_analysis(
                "takeover", True, placement.smallest_takeover, target_share=self.target_share, **attack
            )
        # With opponents a defence takes up to a minute, so it runs only on request.
        is_captured = not network.signed and result.counts["false_bias"] > len(result.agents) / 2
        defence = self._select_arguments("target_share", "largest_piece")
        defence["effort"] = self.effort if self.defend else _UNREQUESTED_EFFORT * self.effort
        for action in self.defend or ["remove", "cut"] * int(is_captured):
            if action != "none":
                name = f"defence_{action}"
                run_analysis(
                    name, bool(self.defend), placement.smallest_defence, coin, action=action, **defence
                )
        return analyses, skipped


def command(
    model: StabilitySchema,
    options: AnalysisOptions,
    out: Annotated[Path | None, declare_output("CSV", "Write each agent's outcome to this CSV file.")] = None,
    plot: FigurePath = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Say whether partisans win, who is most exposed, and what would break a false consensus."""
    from doxa.core.random import resolve_seed
    from doxa.core.results import format_labels
    from doxa.io.files import require_outputs, write_csv
    from doxa.network.summary import format_network, summarise_network

    require_outputs([out, plot], model.list_input_files())
    seed = resolve_seed(seed)
    call = model.build(BuildContext.from_seed(seed))
    society, coin = call.args
    with show_progress("Looking for a stationary state") as report_progress:
        result = call(component_of=options.component_of, progress=report_progress)
    analyses, skipped = options.run_analyses(society, coin, result, model.partisan_bias, seed)
    if plot:
        from doxa.plot import overviews, style

        style.save_figure(overviews.draw_stability(result, analyses), plot)
    if out:
        write_csv(result.agents.reset_index(), out)
    unsettled = result.agents.index[result.agents["outcome"] == "unsettled"].tolist()
    is_partly_settled = 0 < len(unsettled) < len(result.agents)
    notes = [
        *skipped,
        format_network(society.network),
        f"Partisans: {society.is_partisan.sum():,}. Seed: {seed}.",
    ]
    paragraphs = [
        str(result) + f"\nAgents who never settle: {format_labels(unsettled)}." * is_partly_settled,
        *map(str, analyses.values()),
        "\n".join(notes + list_written(out, plot)),
    ]
    facts = result.facts() | {name: analysis.facts() for name, analysis in analyses.items()}
    if as_json:
        facts |= {"pieces": result.pieces.to_dict("records"), "turbulent_agents": result.turbulent_agents}
        facts |= {
            "partisans": list(society.partisans),
            "network": summarise_network(society.network),
            "seed": seed,
        }
    print_result("\n\n".join(paragraphs), facts, as_json)
