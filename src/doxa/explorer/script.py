"""A calculation that records its own Python source, so that the code shown is the code that ran.

No text is ever evaluated. Each expression carries its source text and, separately, a function for its value.
"""

import inspect
import operator
import textwrap
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from doxa.core.progress import Progress

Cache = dict[str, tuple[str, Any]]
"""Each variable's last cache key and value, so that a slider reruns only the lines that it affects."""

_MAX_ARGUMENTS_WIDTH = 80


class Expression:
    """A lazy expression. Attributes, calls, indexing and a few operators build longer ones."""

    def __init__(self, text: str, cache_key: str, evaluate: Callable[[Progress | None], Any]) -> None:
        self._text, self._cache_key, self._evaluate = text, cache_key, evaluate

    def __getattr__(self, name: str) -> "Expression":
        return _apply_operator(f"{{}}.{name}", operator.attrgetter(name), self)

    def __getitem__(self, key: Any) -> "Expression":
        return _apply_operator("{}[{}]", operator.getitem, self, key)

    def __gt__(self, other: Any) -> "Expression":
        return _apply_operator("({} > {})", operator.gt, self, other)

    def __or__(self, other: Any) -> "Expression":
        return _apply_operator("{} | {}", operator.or_, self, other)

    def __call__(self, *arguments: Any, **keywords: Any) -> "Expression":
        operands = [_to_expression(argument) for argument in (*arguments, *keywords.values())]
        prefixes = [""] * len(arguments) + [f"{name}=" for name in keywords]
        texts = [prefix + operand._text for prefix, operand in zip(prefixes, operands, strict=True)]
        text = ", ".join(texts)
        if len(texts) > 1 and len(text) > _MAX_ARGUMENTS_WIDTH:
            text = "\n" + textwrap.indent(",\n".join(texts), "    ") + ",\n"

        def evaluate(progress: Progress | None) -> Any:
            function, *values = (part._evaluate(progress) for part in (self, *operands))
            by_name = dict(zip(keywords, values[len(arguments) :], strict=True))
            defaults = getattr(inspect.unwrap(function), "__kwdefaults__", None) or ()
            if isinstance(function, partial) or "progress" in defaults:  # a schema builds a partial
                by_name["progress"] = progress
            return function(*values[: len(arguments)], **by_name)

        keys = ", ".join(prefix + each._cache_key for prefix, each in zip(prefixes, operands, strict=True))
        return Expression(f"{self._text}({text})", f"{self._cache_key}({keys})", evaluate)


def wrap_builtin(function: Any) -> Expression:
    """Return the expression for a function or class by its bare name."""
    return Expression(function.__name__, function.__name__, lambda _: function)


def _to_expression(value: Any) -> Expression:
    """Wrap plain data, whose repr must be its Python source."""
    if isinstance(value, Expression):
        return value
    text = f"::{value.step}" if isinstance(value, slice) else repr(value)
    return Expression(text, text, lambda _: value)


def _apply_operator(template: str, function: Callable[..., Any], *operands: Any) -> Expression:
    parts = [_to_expression(operand) for operand in operands]
    return Expression(
        template.format(*(part._text for part in parts)),
        template.format(*(part._cache_key for part in parts)),
        lambda progress: function(*(part._evaluate(progress) for part in parts)),
    )


class Fact(NamedTuple):
    """A number that the page shows and the script prints."""

    label: str
    value: str
    explanation: str


class Script:
    """Lines of Python, each of which runs as it is added."""

    def __init__(self, cache: Cache, progress: Progress | None = None) -> None:
        self._cache, self._progress = cache, progress
        self._imports: set[str] = set()
        self._lines: list[str] = []
        self.facts: list[Fact] = []

    def __str__(self) -> str:
        imports = sorted(self._imports, key=lambda line: (line.startswith("from"), line))
        return "\n".join([*imports, "", *self._lines, ""])

    def import_module(self, name: str) -> Expression:
        self._imports.add(f"import {name}")
        return Expression(name, name, lambda _: import_module(name))

    def import_name(self, definition: Any) -> Expression:
        self._imports.add(f"from {definition.__module__} import {definition.__name__}")
        return wrap_builtin(definition)

    def evaluate(self, expression: Expression) -> Any:
        return expression._evaluate(self._progress)

    def assign(self, name: str, expression: Expression) -> Expression:
        """Assign a variable and return it. It is computed only if `expression` differs from the last time."""
        cache_key, value = self._cache.get(name, (None, None))
        if cache_key != expression._cache_key:
            value = self.evaluate(expression)
            self._cache[name] = expression._cache_key, value
        self._lines.append(f"{name} = {expression._text}")
        return Expression(name, f"({expression._cache_key})", lambda _: value)

    def print_value(self, expression: Expression) -> None:
        """Print in the script what the page presents in another form."""
        self._lines.append(f"print({expression._text})")

    def add_fact(self, label: str, expression: Expression, format_spec: str, explanation: str = "") -> None:
        """Print a number in the script, and show it on the page."""
        self.facts.append(Fact(label, format(self.evaluate(expression), format_spec), explanation))
        self._lines.append(f"print({f'{label}:'!r}, format({expression._text}, {format_spec!r}))")
