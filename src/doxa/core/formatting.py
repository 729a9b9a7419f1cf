"""Format text for display, and split the lists and pairs that users type."""

import csv
import io
import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

from doxa.core.errors import InputError
from doxa.core.validation import ensure_list

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WIDTH = 100


def escape_control_characters(text: str) -> str:
    """Escape control characters, so that a label in a file cannot send commands to the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def format_count(count: float, noun: str) -> str:
    """Format a count with its noun, as in "1 tie" and "2,000 ties"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_probability(probability: float) -> str:
    """Format a probability as a percentage, but never as 0% or 100%."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def wrap_paragraph(text: str) -> str:
    """Wrap `text` to the width of a terminal."""
    return textwrap.fill(text, _WIDTH, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)


def split_names(text: str | None) -> list[str] | None:
    """Split `text` at commas. A name that contains a comma must be in double quotes."""
    if text is None:
        return None
    return [name.strip() for name in next(csv.reader([" ".join(text.split())], skipinitialspace=True))]


def join_with_commas(names: Iterable[Any]) -> str:
    """Join `names` so that `split_names` returns them."""
    csv.writer(text := io.StringIO(), lineterminator="").writerow(names)
    return text.getvalue()


def list_pairs(values_by_name: Mapping[str, Any]) -> list[str]:
    """Return a NAME=VALUE text for each name and each of its values, as `split_pairs` reads them."""
    return [f"{name}={value}" for name, values in values_by_name.items() for value in ensure_list(values)]


def split_pairs(name: str, pairs: list[str] | None, at_last_sign: bool = False) -> dict[str, list[str]]:
    """Return the values of each key in the KEY=VALUE `pairs` of the parameter `name`.

    A value may contain an equals sign, or with `at_last_sign` a key may.
    """
    values_by_key: dict[str, list[str]] = {}
    for pair in pairs or []:
        key, sign, value = pair.rpartition("=") if at_last_sign else pair.partition("=")
        if not sign or (at_last_sign and not key.strip()):
            raise InputError(f"{name} takes a name, an equals sign and a value, not {pair!r}.")
        values_by_key.setdefault(key.strip(), []).append(value.strip())
    return values_by_key
