"""Convert an option's text to a field's value. Each parser receives the field's name, for its errors."""

from collections.abc import Callable
from typing import Any

from doxa.core.errors import InputError
from doxa.core.formatting import split_pairs

Parser = Callable[[str, Any], Any]


def parse_number(name: str, text: str) -> float:
    """Parse a number. An integral one becomes an int, as in a study file."""
    try:
        number = float(text)
    except ValueError:
        raise InputError(f"{name} needs a number such as 0.5, not {text!r}.") from None
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def parse_numbers(name: str, text: str) -> list[float]:
    """Parse numbers between commas."""
    return [parse_number(name, part) for part in text.split(",")]


def create_mapping_parser(parse_value: Parser) -> Parser:
    """Return a parser of KEY=VALUE entries with distinct keys. A key may contain an equals sign."""

    def parse_mapping(name: str, entries: list[str]) -> dict[str, Any]:
        values_by_key = split_pairs(name, entries, at_last_sign=True)
        for key, values in values_by_key.items():
            if len(values) > 1:
                raise InputError(f"{name} has {key!r} twice. Give each name once.")
        return {key: parse_value(name, values[0]) for key, values in values_by_key.items()}

    return parse_mapping
