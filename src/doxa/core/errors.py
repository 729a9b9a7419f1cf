"""The one error that doxa raises for bad input."""

import difflib
import re
from collections.abc import Iterable

from doxa.core.interface import format_parameter

_LEADING_KEYWORD = re.compile(r"[a-z][a-z0-9_]*(?= )")


class InputError(ValueError):
    """Input that doxa cannot use.

    Parameters
    ----------
    message : str
        The cause and how to correct it. A first word in lower case is the keyword of the invalid parameter,
        and is shown as the flag, key or field of the interface in use.
    parameter : str, optional
        That keyword, if the message does not start with it.

    Attributes
    ----------
    parameter : str or None
        The keyword of the invalid parameter, if one is at fault.

    Examples
    --------
    >>> InputError("steps must be at least 1, not 0.").parameter
    'steps'
    """

    def __init__(self, message: str, parameter: str | None = None) -> None:
        if match := _LEADING_KEYWORD.match(message):
            message = format_parameter(match[0]).strip("`") + message[match.end() :]
        super().__init__(message)
        self.parameter = parameter or (match[0] if match else None)


def build_choice_error(
    kind: str, value: object, choices: Iterable[object], parameter: str | None = None
) -> InputError:
    """Build the error for a `value` that is not among `choices`, and suggest the closest one."""
    names = [str(choice) for choice in choices]
    by_key = {name.casefold(): name for name in names[:10_000]}
    closest = difflib.get_close_matches(str(value).casefold(), by_key, n=1)
    hint = f" Did you mean {by_key[closest[0]]!r}?" if closest and not str(value).isdecimal() else ""
    listing = ", ".join(names[:15]) + (" and more" if len(names) > 15 else "")
    return InputError(
        f"Unknown {kind} {value!r:.200}.{hint} The choices are: {listing or 'none'}.", parameter
    )
