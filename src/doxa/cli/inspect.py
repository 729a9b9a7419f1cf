"""`doxa inspect`: report how a network or a poll table is read."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from doxa.cli.console import AsJson, FigurePath, Seed, list_written, print_result
from doxa.config.context import BuildContext
from doxa.config.network import NetworkSchema
from doxa.config.polls import PollTableSchema
from doxa.config.schema import Option, Where
from doxa.core.errors import build_choice_error
from doxa.core.validation import refuse_unused
from doxa.io.files import require_outputs

if TYPE_CHECKING:
    from doxa.io.tables import Content
    from doxa.network import Network

_KINDS = ("network", "polls")
_SHARED_KEYS = {"network", "sheet", "encoding"}
_BALANCE_TEXT = {
    "strong": "Strongly balanced: at most two camps, with allies within them and opponents between.",
    "weak": "Weakly balanced: three or more camps, with allies within them and opponents between.",
    "unbalanced": "Unbalanced: some opponents are joined by a chain of allies.",
}


class PollOptions(PollTableSchema):
    """Reading a poll table."""

    election_day: Annotated[str | None, Option("The day of the vote.", "DATE")] = None
    where: Where = None


def command(
    network: NetworkSchema,
    polls: PollOptions,
    kind: Annotated[
        str | None,
        typer.Option(metavar="network|polls", help="What the file holds. By default it is inferred."),
    ] = None,
    plot: FigurePath = None,
    colour_by: Annotated[
        str | None, typer.Option(metavar="ATTRIBUTE", help="Colour the drawing by this, not by community.")
    ] = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Say how a network file or a poll table is read, and describe it."""
    from doxa.io.tables import read_content
    from doxa.network.opening import parse_recipe

    require_outputs([plot], network.list_input_files())
    refuse_unused({} if plot else {"colour_by": colour_by}, "a report without --plot")
    if kind not in (None, *_KINDS):
        raise build_choice_error("kind", kind, _KINDS)
    network_options, poll_options = (
        schema.model_dump(exclude_unset=True, exclude=_SHARED_KEYS) for schema in (network, polls)
    )
    context, name = BuildContext.from_seed(seed), network.network
    if parse_recipe(name):
        kind = "network"
    else:
        context.files.contents[name] = content = read_content(name, network.encoding)
        kind = kind or (
            "network" if network_options else _infer_kind(content, polls.sheet, bool(poll_options))
        )
    if kind == "polls":
        from doxa.polls import describe_polls
        from doxa.polls.formatting import format_description

        refuse_unused(network_options | {"plot": plot}, "a poll table")
        table = polls.read_polls(context, name, polls.election_day)
        facts = describe_polls(table, polls.election_day, candidates=polls.candidates, where=polls.where)
        print_result(format_description(facts), facts, as_json)
    else:
        refuse_unused(poll_options, "a network")
        text, facts = _describe_network(graph := network.build_network(context))
        if plot:
            from doxa.plot import network_communities, overviews, style

            draw = partial(network_communities, colour_by=colour_by)
            style.save_figure(overviews.draw_panel(draw, graph, 8, 7.5), plot)
        print_result("\n".join([text, *list_written(plot)]), facts, as_json)


def _infer_kind(content: "Content", sheet: str | None, has_poll_options: bool) -> str:
    from doxa.network.read import detect_graph_format
    from doxa.polls.parsing.detection import is_poll_table

    is_polls = not detect_graph_format(content) and (has_poll_options or is_poll_table(content, sheet))
    return "polls" if is_polls else "network"


def _describe_network(network: "Network") -> tuple[str, dict[str, Any]]:
    from doxa.network import describe, format_network

    facts = describe(network)
    largest = f", the largest with {facts['largest_component']:,} agents" if facts["components"] > 1 else ""
    lines = [format_network(network), f"Components: {facts['components']:,}{largest}."]
    if facts["weights"]:
        low, high = facts["weights"]
        weights = f"weight {low:g}" if low == high else f"weights from {low:g} to {high:g}"
        most_heard = ", ".join(f"{label} ({count:,})" for label, count in facts["most_heard"].items())
        lines += [
            f"An agent listens to {facts['mean_ties']:,.1f} others on average, with {weights}.",
            f"Most listeners: {most_heard}.",
        ]
    if facts["opponents"]:
        lines.append(_BALANCE_TEXT[facts["balance"]])
    if facts["attributes"]:
        lines.append(f"Attributes: {', '.join(map(str, facts['attributes']))}.")
    return "\n".join(lines), facts
