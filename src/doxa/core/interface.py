"""Parameter names in messages, written as the user of the active interface would type them.

Library code names a parameter only by its Python keyword. A command, a study or a page activates its own
`Interface` around its work, and every error and note that is created meanwhile uses that syntax.
"""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar


@dataclass(frozen=True)
class Interface:
    """The syntax of Python. Each other interface overrides it for the keywords in its `options`."""

    options: Mapping[str, Any] = field(default_factory=dict)
    """For each keyword that the interface offers, its flag, key or field."""
    separator: ClassVar[str] = ", "

    def format_name(self, option: Any) -> str:
        """Format the name of one of `options`."""
        return f"`{option}`"

    def format_value(self, option: Any, value: Any) -> str:
        """Format one of `options` set to `value`, which is what the Python keyword takes."""
        return f"{option}={value!r}"


_PYTHON = Interface()
_active_interface = ContextVar("interface", default=_PYTHON)


@contextmanager
def use_interface(interface: Interface) -> Iterator[None]:
    """Activate `interface` in the current thread."""
    token = _active_interface.set(interface)
    try:
        yield
    finally:
        _active_interface.reset(token)


def rename_parameters(**names: str) -> AbstractContextManager[None]:
    """Declare, around a call, the interface's name for each keyword of the callee that it names otherwise."""
    interface = _active_interface.get()
    options = interface.options
    renamed = {keyword: options[name] for keyword, name in names.items() if name in options}
    return use_interface(replace(interface, options={**options, **renamed}))


def format_parameter(name: str) -> str:
    """Format the keyword `name` for the active interface, such as ``--as-of`` for "as_of"."""
    interface = _active_interface.get()
    is_offered = name in interface.options
    return interface.format_name(interface.options[name]) if is_offered else _PYTHON.format_name(name)


def format_arguments(**arguments: Any) -> str:
    """Format keyword arguments for the active interface, or for Python if it lacks one of them.

    Examples
    --------
    >>> format_arguments(where={"state": "Iowa"})  # on the command line, --where state=Iowa
    "where={'state': 'Iowa'}"
    """
    interface = _active_interface.get()
    if arguments.keys() <= interface.options.keys():
        parts = (interface.format_value(interface.options[name], value) for name, value in arguments.items())
        return interface.separator.join(parts)
    text = _PYTHON.separator.join(_PYTHON.format_value(*argument) for argument in arguments.items())
    return f"{text} in Python" if interface.options else text
