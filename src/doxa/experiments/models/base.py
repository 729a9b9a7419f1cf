"""What a study needs to know of a model, beyond its schema."""

from collections.abc import Collection, Iterable
from typing import Any, ClassVar, NamedTuple

from doxa.config.context import BuildContext
from doxa.config.schema import Call, ModelSchema, Schema
from doxa.core.measures import Measures
from doxa.summary import measure_replicas


class CostEstimate(NamedTuple):
    """The approximate cost of one replica, from which a study decides how many to run between two saves.

    Attributes
    ----------
    cells : float
        The number of values in memory.
    nanoseconds : float
        The running time.
    lanes : int
        The number of replicas that cost no more together than one alone.
    """

    cells: float
    nanoseconds: float
    lanes: int = 1


class StudyTable(Schema):
    """A table of a study file, whose errors suggest the TOML to write."""

    @classmethod
    def _format_errors(cls, key: str, value: Any, errors: list[Any]) -> str:
        error_types = {error["type"] for error in errors}
        if isinstance(value, str) and "," in value and any("list" in name for name in error_types):
            return f"{key} cannot be the text {value!r:.80}. Write a list in brackets, as in [1, 2]."
        message = super()._format_errors(key, value, errors)
        if "int_type" not in error_types or "value_error" in error_types:
            return message
        if isinstance(value, float) and value > 1:
            return f"{message} A range takes whole = true."
        share_key = f"{key.removesuffix('s')}_share"
        return message + f" For a share of the agents, use {share_key}." * (share_key in cls.list_keys())


class Model(StudyTable, ModelSchema):
    """A model in a study. Its fields are the keys of the study file.

    Parameters
    ----------
    **data
        The parameters at one point of the study.
    """

    replicated: ClassVar[bool] = True
    redefined_since_format_1: ClassVar[bool] = False  # old and new blocks must not share a table
    shares_launches: ClassVar[bool] = False  # `measure_together` gains from many calls at once
    devices: ClassVar[tuple[str, ...]] = ("cpu",)
    streams: ClassVar[tuple[str, ...]] = ()  # what `fresh` may name
    prerequisites: ClassVar[dict[str, str]] = {}  # keys that would give a flat result without one of others

    def prepare(self, context: BuildContext) -> Call:
        """Construct the model's objects for one point, without running it.

        Parameters
        ----------
        context : BuildContext
            The input files, and a seed for "run" and for each of `streams`.

        Returns
        -------
        functools.partial
            A call that takes `progress`. If the model is `replicated` it also takes `replicas`,
            `first_replica` and `threads`, and with several `devices` it takes `device`.
        """
        for dependents, prerequisites in self.prerequisites.items():
            self._require_with(dependents, prerequisites)
        return self.build(context)

    @staticmethod
    def measure(result: Any) -> Measures:
        """Reduce a result to the numbers that the study keeps.

        Parameters
        ----------
        result : object
            What the prepared call returned.

        Returns
        -------
        Measures
            By default, those of `doxa.summarise`.
        """
        return measure_replicas(result)

    @classmethod
    def measure_together(cls, calls: list[Call]) -> list[Measures]:
        """Run and measure several calls. A model that can share one launch among them overrides this.

        Parameters
        ----------
        calls : list of functools.partial
            The prepared calls.

        Returns
        -------
        list of Measures
        """
        return [cls.measure(call()) for call in calls]

    def estimate_cost(self, call: Call) -> CostEstimate:
        """Estimate the cost of one replica.

        Parameters
        ----------
        call : functools.partial
            The result of `prepare`.

        Returns
        -------
        CostEstimate
        """
        return CostEstimate(0, 0)

    @classmethod
    def get_default(cls, name: str, keys: Collection[str]) -> Any:
        """Return the value of a parameter that a study omits.

        Parameters
        ----------
        name : str
            The parameter.
        keys : collection of str
            The parameters that the study sets.

        Returns
        -------
        object
        """
        field = cls.model_fields.get(name)
        return None if field is None or field.is_required() else field.get_default()

    @classmethod
    def list_notes(cls, keys: Collection[str]) -> list[str]:
        """List what a reader must know about the results.

        Parameters
        ----------
        keys : collection of str
            The parameters that the study sets.

        Returns
        -------
        list of str
        """
        return []

    @classmethod
    def validate_together(cls, models: Iterable[Any]) -> None:
        """Refuse points that are each valid but disagree.

        Parameters
        ----------
        models : iterable of Model
            Points that cover each value of each key.
        """


def count_row_reads(network: Any) -> float:
    """Estimate the number of belief rows that one step on `network` reads."""
    return 4 * len(network) + (0 if network.complete_sign else network.adjacency.nnz)
