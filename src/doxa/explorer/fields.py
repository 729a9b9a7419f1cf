"""The kinds of form field. Each parses its text in the address; `assets/form.js` renders it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from doxa.config.parsers import parse_number
from doxa.config.schema import Option
from doxa.core.errors import InputError
from doxa.core.formatting import join_with_commas, list_pairs, split_names
from doxa.core.validation import ensure_list

_FILE_REFERENCE = re.compile(r"(.+)@([0-9a-f]{12})", re.DOTALL)


class FileReference(NamedTuple):
    """An uploaded file, which an address spells NAME@DIGEST."""

    name: str
    digest: str


@dataclass(frozen=True)
class Field:
    """A text field. If it is named after an option of the view's schema, it takes that option's syntax."""

    label: str
    default: Any = ""
    help: str = field(default="", kw_only=True)

    def parse_texts(self, name: str, texts: list[str], option: Option | None) -> Any:
        """Return the value of the address key `name`, which may repeat. None means that it is unset."""
        text = texts[-1].strip()
        return self.parse_text(name, text, option) if text else None

    def parse_text(self, name: str, text: str, option: Option | None) -> Any:
        value = split_names(text) if option and option.may_repeat else text
        return option.parse(name, value) if option and option.parse else value

    def format_text(self, value: Any) -> str:
        """Return the text that passes `value` to the library."""
        if isinstance(value, str):
            return value
        return join_with_commas(list_pairs(value) if isinstance(value, dict) else ensure_list(value))

    def format_caption(self, value: Any) -> str:
        """Return what the field displays for `value`."""
        return self.format_text(value)


@dataclass(frozen=True)
class Number(Field):
    """A number that may be left blank."""

    def parse_text(self, name: str, text: str, option: Option | None) -> float:
        return parse_number(name, text)


@dataclass(frozen=True)
class Slider(Field):
    """A number in a closed range, which is an integer if `step` is 1."""

    minimum: float = 0
    maximum: float = 1
    step: float = 0.01
    is_percent: bool = False

    def parse_texts(self, name: str, texts: list[str], option: Option | None) -> float:
        number = parse_number(name, texts[-1])
        if not self.minimum <= number <= self.maximum or (self.step == 1 and not isinstance(number, int)):
            kind = "an integer" if self.step == 1 else "a number"
            raise InputError(
                f"{name} must be {kind} from {self.minimum:g} to {self.maximum:g}, not {number}."
            )
        return number


@dataclass(frozen=True)
class DiscreteSlider(Field):
    """One of a few integers."""

    values: Sequence[int] = ()

    def parse_texts(self, name: str, texts: list[str], option: Option | None) -> int:
        return int(_require_member(name, texts[-1], [str(value) for value in self.values]))


@dataclass(frozen=True)
class Select(Field):
    """A menu of captions by value. Without `options`, each calculation supplies them from its file."""

    options: Mapping[str, str] | None = None

    def parse_texts(self, name: str, texts: list[str], option: Option | None) -> Any:
        text = texts[-1] if self.options is None else _require_member(name, texts[-1], list(self.options))
        return text or None

    def format_caption(self, value: Any) -> str:
        return (self.options or {}).get(text := self.format_text(value), text)


@dataclass(frozen=True)
class BooleanSelect(Select):
    """A menu whose values are "true", "false" and blank."""

    def parse_texts(self, name: str, texts: list[str], option: Option | None) -> bool | None:
        return {"true": True, "false": False}.get(super().parse_texts(name, texts, option))

    def format_text(self, value: Any) -> str:
        return str(value).lower()


@dataclass(frozen=True)
class Checkbox(Field):
    """A flag, which is "true" or unset."""

    def parse_text(self, name: str, text: str, option: Option | None) -> bool:
        return bool(_require_member(name, text, ["true"]))


@dataclass(frozen=True)
class File(Select):
    """An uploaded file, or one of the built-in `options`."""

    def parse_texts(self, name: str, texts: list[str], option: Option | None) -> Any:
        match = _FILE_REFERENCE.fullmatch(texts[-1])
        return FileReference(*match.groups()) if match else super().parse_texts(name, texts, option)


@dataclass(frozen=True)
class Selection(Field):
    """Items that were selected in a plot or a table. Its key repeats, and only errors show its control."""

    def parse_texts(self, name: str, texts: list[str], option: Option | None) -> Any:
        items = list(dict.fromkeys(filter(None, texts)))
        return option.parse(name, items) if option and option.parse else items


def _require_member(name: str, text: str, choices: list[str]) -> str:
    if text not in choices:
        raise InputError(
            f"{name} cannot be {text!r:.80}. The choices are: {', '.join(filter(None, choices))}."
        )
    return text


AUTOMATIC = "Tell from the file"
SHEET = Field("Sheet", help="Its title, if a workbook or a web page has several tables.")
ENCODING = Field("Text encoding", help="Such as cp1252, if names look wrong.")
SEED = Slider("Random seed", 1, 1, 100, 1)
