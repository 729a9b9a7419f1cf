"""`doxa fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from doxa.cli.console import AsJson, FigurePath, Seed, Threads, declare_output, list_written, print_result
from doxa.config.context import BuildContext
from doxa.config.media import Grid, Priors, SourceSchema
from doxa.config.network import Labels, NetworkSchema, split_belief
from doxa.config.parsers import create_mapping_parser
from doxa.config.schema import Call, Encoding, ModelSchema, Option, PositiveCount, Share
from doxa.core import defaults
from doxa.core.errors import InputError
from doxa.core.progress import show_progress
from doxa.core.validation import ensure_list

if TYPE_CHECKING:
    import pandas as pd

_MODEL_HELP = "bayesian (the default), degroot, friedkin_johnsen, altafini or hegselmann_krause."


class PanelSchema(ModelSchema):
    """Reading the panel."""

    panel: Annotated[
        str,
        Option(
            "A table of agent, time, opinion and maybe trial; long or wide.",
            "PANEL",
            is_positional=True,
            is_file=True,
        ),
    ]
    columns: Annotated[
        dict[str, str] | None,
        Option(
            "The heading of the agent, time, opinion or trial.", "ROLE=HEADING",
            create_mapping_parser(lambda name, text: text), may_repeat=True,
        ),
    ] = None  # fmt: skip
    panel_sheet: Annotated[str | None, Option("The panel's sheet in a workbook.")] = None
    encoding: Encoding = None

    def read_opinions(self) -> "pd.DataFrame":
        from doxa.core.interface import rename_parameters
        from doxa.inference import read_panel

        with rename_parameters(sheet="panel_sheet"):
            return read_panel(
                self.panel, columns=self.columns, sheet=self.panel_sheet, encoding=self.encoding
            )


class FitSchema(SourceSchema, NetworkSchema):
    """The fit."""

    truth: Annotated[
        Share | None, Option("The outlet's bias, if known. Without --tosses it is estimated.")
    ] = None
    model: Annotated[list[str] | None, Option(_MODEL_HELP, "NAME", may_repeat=True)] = None
    partisan: Annotated[
        Labels,
        Option("A known partisan. Without a bias, that is estimated.", "LABEL[=BIAS]", may_repeat=True),
    ] = None
    groups: Annotated[str | None, Option("Fit a value for each group of agents.", "ATTRIBUTE")] = None
    grid: Grid = defaults.BINS
    priors: Priors = None
    replicas: Annotated[int | None, Option("The size of the ensemble of priors, or of particles.")] = None
    bootstrap: Annotated[int | None, Option("Simulated panels for the intervals.  [default: 200]")] = None
    compare: Annotated[bool, Option("Compare all models, or each --model, on held-out opinions.")] = False
    find_partisans: Annotated[PositiveCount | None, Option("Search for up to N hidden partisans.", "N")] = (
        None
    )
    bias: Annotated[Share, Option("The bias of those.")] = defaults.PARTISAN_BIAS

    def build(self, context: BuildContext) -> Call:
        """Return `fit`, `compare_models` or `find_partisans`, bound to all but the panel."""
        from functools import partial

        from doxa import inference

        self._require_exclusive("compare", "find_partisans groups bootstrap")
        self._require_exclusive("find_partisans", "model groups bootstrap")
        self._require_with("bias", "find_partisans")
        self._require_with("find_partisans", "tosses")
        self._require_with("change private blind", "truth tosses")
        network, given = self.build_network(context), self.model_fields_set
        options: dict[str, Any] = self._select_arguments(
            *given & {"groups", "grid", "priors", "replicas", "bootstrap"}
        )
        options |= {"network": network, "seed": context.seed("run")}
        options["partisans"] = dict(
            (entry, None) if entry in network.labels else split_belief("partisan", str(entry), None)
            for entry in ensure_list(self.partisan)
        )
        if given & SourceSchema.model_fields.keys() - {"encoding"}:
            options["source"] = self.build_source(context)
        models = [name.lower().replace("-", "_") for name in self.model or []]
        if self.find_partisans:
            return partial(inference.find_partisans, bias=self.bias, count=self.find_partisans, **options)
        if self.compare:
            return partial(inference.compare_models, models=models or None, **options)
        if len(models) > 1:
            raise InputError("model is given more than once. Keep one, or add --compare.")
        return partial(inference.fit, model=models[0] if models else "bayesian", **options)


def command(
    data: PanelSchema,
    analysis: FitSchema,
    out: Annotated[
        Path | None,
        declare_output("CSV", "Write the fitted opinions, or else the whole table, to this CSV file."),
    ] = None,
    plot: FigurePath = None,
    seed: Seed = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model to observed opinions, search for hidden partisans, or compare models."""
    from doxa.core.random import resolve_seed
    from doxa.io.files import require_outputs, write_csv
    from doxa.network.summary import format_network, summarise_network

    require_outputs([out, plot], data.list_input_files() + analysis.list_input_files())
    seed = resolve_seed(seed)
    call = analysis.build(BuildContext.from_seed(seed))
    with show_progress("Fitting") as report_progress:
        result = call(data.read_opinions(), threads=threads, progress=report_progress)
    if plot:
        from doxa.plot import fit, style

        style.save_figure(fit.draw_result(result), plot)
    if out:
        write_csv(result.fitted if hasattr(result, "fitted") else result.table.reset_index(), out)
    network = call.keywords["network"]
    lines = [str(result), "", format_network(network), f"Seed: {seed}.", *list_written(out, plot)]
    print_result("\n".join(lines), result.facts() | {"network": summarise_network(network)}, as_json)
