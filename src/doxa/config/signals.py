"""The options that replace a coin by another i.i.d. signal."""

from typing import TYPE_CHECKING, Annotated

from doxa.config.parsers import parse_numbers
from doxa.config.schema import Amount, ModelSchema, Option
from doxa.core.errors import InputError
from doxa.core.interface import rename_parameters

if TYPE_CHECKING:
    from doxa.media import Signal


def _parse_rows(name: str, text: str) -> list[list[float]]:
    return [parse_numbers(name, row) for row in text.split(":")]


class SignalSchema(ModelSchema):
    """Signals other than a coin."""

    noise: Annotated[Amount | None, Option("Agents read the bias with normal noise of this size.")] = None
    story_probabilities: Annotated[
        list[list[Amount]] | None,
        Option(
            "Agents see one of several kinds of story, with these probabilities at the biases 0 and 1.",
            "0.7,0.2,0.1:0.1,0.2,0.7", _parse_rows,
        ),
    ] = None  # fmt: skip

    def build_signal(self, truth: object, coin_keys: str = "") -> "Signal | None":
        """Build the signal, or return None for a coin. `coin_keys` are the fields that need a coin."""
        from doxa.media import CategoricalSignal, GaussianSignal

        self._require_exclusive("noise", f"story_probabilities {coin_keys}")
        self._require_exclusive("story_probabilities", coin_keys)
        if self.noise is None and self.story_probabilities is None:
            return None
        if not isinstance(truth, int | float):
            raise InputError("truth must be one number. Only a coin's bias can change.")
        if self.noise is not None:
            return GaussianSignal(truth, self.noise)
        with rename_parameters(probabilities="story_probabilities"):
            return CategoricalSignal(truth, self.story_probabilities or [])
