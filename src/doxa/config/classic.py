"""The schemas of the models in `doxa.classic`."""

from functools import partial
from typing import ClassVar

from doxa.config.context import BuildContext
from doxa.config.network import NetworkSchema, Order, choose_agents, list_groups
from doxa.config.schema import Amount, Call, Count, Share


class ClassicSchema(NetworkSchema):
    """The parameters that all classic models share. A subclass's own fields go to its function unchanged."""

    function_name: ClassVar[str]

    opinions: float | list[float] | dict[str, float] | None = None
    steps: Count = 100
    zealots: Count | list[Count] | dict[str, float] | None = None
    zealot_share: Share | list[Share] | None = None
    zealot_opinion: float | list[float] = 1.0
    zealots_by: Order = "random"

    def build(self, context: BuildContext) -> Call:
        from doxa import classic

        self._require_with("zealot_opinion zealots_by", "zealots zealot_share")
        network = self.build_network(context)
        groups = list_groups("zealot", self.zealots, self.zealot_share, self.zealot_opinion)
        zealots = choose_agents(
            network, [self.zealots], groups, by=self.zealots_by, seed=context.seed("zealots")
        )
        own_keys = type(self).model_fields.keys() - ClassicSchema.model_fields.keys()
        options = self._select_arguments("opinions", "steps", *own_keys)
        return partial(
            getattr(classic, self.function_name),
            network,
            zealots=zealots,
            seed=context.seed("run"),
            **options,
        )


class DeGrootSchema(ClassicSchema):
    function_name: ClassVar = "degroot"
    inertia: Share | list[Share] | dict[str, Share] | None = None


class AltafiniSchema(DeGrootSchema):
    function_name: ClassVar = "altafini"


class FriedkinJohnsenSchema(ClassicSchema):
    function_name: ClassVar = "friedkin_johnsen"
    stubbornness: Share | list[Share] | dict[str, Share] | None = None


class HegselmannKrauseSchema(ClassicSchema):
    function_name: ClassVar = "hegselmann_krause"
    confidence: Amount | list[Amount] | dict[str, Amount] | None = None


class DeffuantWeisbuchSchema(HegselmannKrauseSchema):
    function_name: ClassVar = "deffuant_weisbuch"
    rate: Share | None = None


class VoterSchema(ClassicSchema):
    function_name: ClassVar = "voter"
