"""The schema of `doxa.campaign`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from doxa.config.context import BuildContext
from doxa.config.election import Category, RaceSchema, Steps
from doxa.config.network import Labels, NetworkSchema, Order, choose_agents, list_groups
from doxa.config.parsers import create_mapping_parser, parse_numbers
from doxa.config.schema import Amount, Call, Count, Label, Option, Share
from doxa.core import defaults
from doxa.core.errors import InputError
from doxa.core.interface import format_parameter
from doxa.core.validation import ensure_list

if TYPE_CHECKING:
    from doxa.network import Network

Entries = str | list[str] | None


class CampaignSchema(RaceSchema, NetworkSchema):
    """The voters."""

    reach: bool | Label | list[Any] | dict[str, bool] = True
    reach_agents: Annotated[
        Labels, Option("Only these agents hear the fake news.", "WHO", may_repeat=True, flag="reach")
    ] = None
    category: Category | list[Category] | dict[str, Category] = 1
    wary: Annotated[Labels, Option("These agents suspect the fake news.", "WHO", may_repeat=True)] = None
    wary_share: Annotated[Share | None, Option("So does this further share of the agents.")] = None
    wary_by: Annotated[Order, Option("How those are chosen.", "random|degree")] = "random"
    suspected_frequency: Annotated[
        Amount | None, Option("The frequency that the wary assume. By default, the true one.")
    ] = None
    informed: Annotated[Labels, Option("These agents ignore the fake news.", "WHO", may_repeat=True)] = None
    partisan: Annotated[Entries, Option("These agents always back NAME.", "WHO:NAME", may_repeat=True)] = None
    partisans: Count | list[Count] | dict[str, str | list[Amount]] | None = None
    partisan_share: Share | list[Share] | None = None
    partisan_candidate: str | list[str] | None = None
    partisans_by: Order = "random"
    priors: list[Amount] | dict[str, Any] | None = None
    prior: Annotated[
        Entries, Option("These agents start from these shares.", "WHO:60,40", may_repeat=True)
    ] = None
    follows: Annotated[
        bool | list[str] | dict[str, Any],
        Option("These agents follow only these channels, or none.", "WHO:NAME,...", may_repeat=True),
    ] = True
    peer_pressure: Annotated[
        Amount | list[Amount] | dict[str, Amount], Option("The pull of an agent's ties per unit of time.")
    ] = defaults.PEER_PRESSURE
    groups: Annotated[str | None, Option("Also report by group.", "ATTRIBUTE")] = None
    group_priors: Annotated[
        dict[str, list[Amount] | dict[str, Amount]] | None,
        Option(
            "A group's shares, which are rescaled so that all groups add up to the polls.", "GROUP=60,40",
            create_mapping_parser(parse_numbers), may_repeat=True,
        ),
    ] = None  # fmt: skip
    per_agent: Annotated[bool, Option("Keep each agent's outcome, and measure the polarisation.")] = False
    truth: Annotated[str | None, Option("The best candidate. By default, drawn from the shares.", "NAME")] = (
        None
    )
    steps: Steps = 256
    flips: bool = True

    def build(self, context: BuildContext) -> Call:
        from doxa.joined import campaign

        self._require_with("wary_share suspected_frequency wary informed reach_agents", "favours")
        self._require_exclusive("category", "wary_share wary informed")
        self._require_exclusive("reach", "reach_agents")
        self._require_exclusive("priors", "prior")
        if self.wary or self.wary_share:
            self.require_suspected_news("wary" if self.wary else "wary_share")
        (race, news), network = self.build_race_and_news(), self.build_network(context)
        options = self._select_arguments("peer_pressure", "follows", "groups", "truth", "steps", "flips")
        options |= self._select_arguments("group_priors", "per_agent")

        def parse_channels(name: str, text: str) -> list[str]:
            return [text] if text in race.candidates else [] if text == "none" else text.split(",")

        named = _assign_entries(network, "partisan", self.partisan, lambda name, text: text)
        groups = list_groups(
            "partisan", self.partisans, self.partisan_share, self.partisan_candidate or race.candidates[0]
        )
        partisans = choose_agents(
            network, [named, self.partisans], groups, by=self.partisans_by, seed=context.seed("partisans")
        )
        options["category"] = self._choose_categories(network, partisans, context) or self.category
        options["reach"] = _assign_value(network, self.reach_agents, True) or self.reach
        options["priors"] = _assign_entries(network, "prior", self.prior, parse_numbers) or self.priors
        if isinstance(self.follows, list):
            options["follows"] = _assign_entries(network, "follows", self.follows, parse_channels) or True
        if self.suspected_frequency is not None:
            options["aware_of"] = [
                replace(each, times=None, frequency=self.suspected_frequency) for each in news
            ]
        return partial(
            campaign, race, network, news, partisans=partisans, seed=context.seed("run"), **options
        )

    def require_suspected_news(self, name: str) -> None:
        """Refuse the parameter `name`, which makes agents wary, unless they can assume a frequency."""
        if not self.favours:
            raise InputError(f"{name} has no effect without {format_parameter('favours')}. Add that too.")
        if self.frequency is None and self.suspected_frequency is None:
            alternatives = " or ".join(map(format_parameter, ("frequency", "suspected_frequency")))
            raise InputError(f"Wary agents do not know the release times. Give {alternatives}.", name)

    def _choose_categories(
        self, network: "Network", partisans: dict[Any, Any], context: BuildContext
    ) -> dict[Any, str]:
        from doxa.media import choose_partisans

        categories = _assign_value(network, self.wary, "wary") | _assign_value(
            network, self.informed, "informed"
        )
        if self.wary_share is None:
            return categories
        seed = context.seed("wary") ^ 1  # Partisans may use the same seed, which would give the same order.
        return categories | choose_partisans(
            network, "wary", share=self.wary_share, by=self.wary_by, exclude=categories | partisans, seed=seed
        )


def _assign_value(network: "Network", selectors: Any, value: Any) -> dict[Any, Any]:
    """Map each agent that one of `selectors` matches to `value`."""
    return {
        label: value for selector in ensure_list(selectors) for label in _select_agents(network, selector)
    }


def _assign_entries(
    network: "Network", name: str, entries: Entries, parse_value: Callable[[str, str], Any]
) -> dict[Any, Any]:
    """Map agents to values, from the SELECTOR:VALUE `entries` of the field `name`."""
    values: dict[Any, Any] = {}
    for selector, colon, text in (entry.rpartition(":") for entry in ensure_list(entries)):
        if not colon:
            raise InputError(f"{name} needs agents, a colon and a value, not {text!r}.")
        values |= _assign_value(network, selector, parse_value(name, text))
    return values


def _select_agents(network: "Network", selector: Label) -> list[Any]:
    """Return the labels that match a label, several between commas, ATTRIBUTE=VALUE or "all"."""
    from doxa.media import choose_partisans

    if selector in network.labels:
        return [selector]
    attribute, sign, value = str(selector).partition("=")
    if sign:
        return list(choose_partisans(network, None, where={attribute: value}))
    return network.labels[
        slice(None) if selector == "all" else network.index_of(attribute.split(","))
    ].tolist()
