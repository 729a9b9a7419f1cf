"""The base classes of all schemas, and the types and annotations of their fields."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import PydanticCustomError

from doxa.config.context import BuildContext
from doxa.core.errors import InputError, build_choice_error
from doxa.core.formatting import split_pairs
from doxa.core.interface import format_parameter
from doxa.core.validation import require_choice

Call = partial[Any]
"""A public function of doxa, bound to a model's objects and seed."""


def restrict_range(minimum: float, maximum: float) -> AfterValidator:
    """Return a validator of a closed range, whose error names both ends."""

    def validate_range(value: float) -> float:
        if not minimum <= value <= maximum:
            raise PydanticCustomError("range", f"Input should be from {minimum:g} to {maximum:g}")
        return value

    return AfterValidator(validate_range)


Share = Annotated[float, restrict_range(0, 1)]
Amount = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=0)]
PositiveCount = Annotated[int, Field(ge=1)]
Label = int | str


@dataclass(frozen=True)
class Option:
    """The annotation that makes a field a command's option, with the field's name, type and default."""

    help: str
    metavar: str | None = None
    parse: Callable[[str, Any], Any] | None = None
    """Converts the text, or the list of texts if it may repeat. It receives the field's name first."""
    may_repeat: bool = False
    flag: str | None = None
    """Another name than the field's, without leading dashes. A boolean may have two, around a slash."""
    is_positional: bool = False
    is_file: bool = False
    """Whether a text value names an input file, which a study copies and no command overwrites."""


Encoding = Annotated[
    str | None, Option("The text encoding of input files. By default it is detected.", "NAME")
]
DayFirst = Annotated[
    bool | None,
    Option("How to read 01/02/2024, if no other date settles it.", flag="day-first/month-first"),
]
Where = Annotated[
    dict[str, Any] | None, Option("Keep only these rows.", "COLUMN=VALUE", split_pairs, may_repeat=True)
]


def restrict_to(kind: str, choices: Collection[Any]) -> AfterValidator:
    """Return a validator that refuses a `kind` of value outside `choices`, and suggests the closest one."""
    return AfterValidator(lambda value: require_choice(kind, value, choices))


class Schema(BaseModel):
    """A strictly typed, immutable table of values, whose validation errors are `InputError`."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    @classmethod
    def list_keys(cls) -> list[str]:
        """List the keys of the table.

        Returns
        -------
        list of str
            The field names as a study file spells them.
        """
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def parse_table(cls, table: Mapping[str, Any], kind: str = "key") -> Self:
        """Validate a table.

        Parameters
        ----------
        table : mapping
            The values by key, in JSON types.
        kind : str, default "key"
            The word for a key in error messages.

        Returns
        -------
        Schema
            An instance of this class.

        Raises
        ------
        InputError
            For the first key that is unknown, missing or invalid.
        """
        try:
            return cls.model_validate(table)
        except ValidationError as validation_error:
            errors: list[Any] = validation_error.errors()
        for error in errors:
            if error["type"] == "extra_forbidden":
                raise build_choice_error(kind, error["loc"][0], cls.list_keys())
        key = str(errors[0]["loc"][0])
        if errors[0]["type"] == "missing":
            raise InputError(f"The {kind} {key} is missing. Add it.", key)
        raise InputError(cls._format_errors(key, table[key], [e for e in errors if e["loc"][0] == key]), key)

    @classmethod
    def _format_errors(cls, key: str, value: Any, errors: list[Any]) -> str:
        """Combine the errors of one key. A union type has one for each alternative."""
        for error in errors:
            if error["type"] == "value_error":
                return str(error["ctx"]["error"])
        # Type errors are irrelevant if some alternative accepted the type.
        relevant = [error for error in errors if not error["type"].endswith("_type")] or errors
        constraints = dict.fromkeys(
            error["msg"].partition("should ")[2] or error["msg"] for error in relevant
        )
        text = " or ".join(constraints).replace("a valid ", "a ").replace(" or be ", " or ")
        text = (
            text.replace("integer", "whole number").replace("dictionary", "table").replace("a string", "text")
        )
        return f"{key} cannot be {json.dumps(value, ensure_ascii=False):.80}: it should {text}."


class ModelSchema(Schema):
    """The parameters of a model, or of a part that several models share."""

    def build(self, context: BuildContext) -> Call:
        """Construct the model's objects, without running it.

        Parameters
        ----------
        context : BuildContext
            The seeds and input files.

        Returns
        -------
        functools.partial
            The model's function. A caller adds `progress`, and any `replicas`, `threads` or `device`.
        """
        raise NotImplementedError

    @classmethod
    def get_options(cls) -> dict[str, Option]:
        """Return the fields that commands offer.

        Returns
        -------
        dict
            The `Option` of each, by name.
        """
        fields = cls.model_fields.items()
        return {name: item for name, field in fields for item in field.metadata if isinstance(item, Option)}

    @classmethod
    def parse_options(cls, values: Mapping[str, Any]) -> Self:
        """Validate the options of a command.

        Parameters
        ----------
        values : mapping
            The text, number or list of each option by field name, or None if it was omitted.

        Returns
        -------
        ModelSchema
            An instance of this class.
        """
        options = {
            name: option for name, option in cls.get_options().items() if values[name] not in (None, [])
        }
        return cls.parse_table(
            {
                name: each.parse(name, values[name]) if each.parse else values[name]
                for name, each in options.items()
            }
        )

    def list_input_files(self) -> list[Any]:
        """List the values of the fields that may name an input file.

        Returns
        -------
        list
        """
        return [getattr(self, name) for name, option in self.get_options().items() if option.is_file]

    def _select_arguments(self, *names: str) -> dict[str, Any]:
        """Return these fields as keyword arguments. One that is None keeps the callee's default."""
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def _require_with(self, dependents: str, prerequisites: str) -> None:
        """Refuse any of the fields in `dependents` unless one in `prerequisites` is set too."""
        if self.model_fields_set.isdisjoint(prerequisites.split()):
            for name in filter(self.model_fields_set.__contains__, dependents.split()):
                alternatives = " or ".join(format_parameter(key).strip("`") for key in prerequisites.split())
                raise InputError(f"{name} has no effect without {alternatives}. Add that too.")

    def _require_exclusive(self, name: str, others: str) -> None:
        """Refuse the field `name` together with any of those in `others`."""
        for other in others.split():
            if self.model_fields_set >= {name, other}:
                raise InputError(
                    f"Give either {format_parameter(name)} or {format_parameter(other)}, not both.", name
                )
