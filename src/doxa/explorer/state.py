"""Parse an address into a view's settings and the keys of its schema, and name fields in messages.

The address is the only state. The browser edits it and keeps its undo history (`assets/state.js`).
"""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace as Settings
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs

from doxa.config.context import BuildContext
from doxa.core.errors import InputError
from doxa.core.interface import Interface
from doxa.explorer.fields import Field, FileReference
from doxa.explorer.results import Action, Message
from doxa.explorer.script import Expression, Script, wrap_builtin
from doxa.explorer.transfers import UploadedFiles

if TYPE_CHECKING:
    from doxa.explorer.view import View


@dataclass(frozen=True)
class Form(Interface):
    """The syntax of a page. Each of `options` is a field's name, or a mapping from keys to field names."""

    fields: Mapping[str, Field] = field(default_factory=dict)
    suggestions: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The address key and text behind each phrase that `format_value` has returned."""
    separator = " and "

    def format_name(self, option: Any) -> str:
        label = "Columns" if isinstance(option, Mapping) else self.fields[option].label
        return f"“{label.partition(' (')[0]}”"

    def format_value(self, option: Any, value: Any) -> str:
        if isinstance(option, Mapping):
            return self.separator.join(self.format_value(option[key], item) for key, item in value.items())
        phrase = f"{self.format_name(option)} set to {self.fields[option].format_caption(value)}"
        self.suggestions[phrase] = option, self.fields[option].format_text(value)
        return phrase

    def build_message(self, error: InputError, default_fields: list[str]) -> Message:
        """Attach the fields that `error` names, and a button for each reading of an ambiguous file."""
        text, option = str(error), self.options.get(error.parameter or "")
        names = [name for name in self.fields if name == option or self.format_name(name) in text]
        if isinstance(option, Mapping) and not names:
            names = list(option.values())
        return Message(text, self._list_readings(text.partition("Choose one: ")[2]), names or default_fields)

    def _list_readings(self, text: str) -> list[Action]:
        """Return an action for each run of `suggestions` in `text`."""
        phrase = "|".join(map(re.escape, sorted(self.suggestions, key=len, reverse=True)))
        readings = re.findall(f"(?:{phrase})(?:{self.separator}(?:{phrase}))*", text) if phrase else []
        return [
            Action(
                reading,
                "applyReading",
                [dict(map(self.suggestions.__getitem__, re.findall(phrase, reading)))],
            )
            for reading in readings
        ]


class State:
    """A view's settings, and what a calculation has found out about them.

    Attributes
    ----------
    settings : types.SimpleNamespace
        The value of every field. An invalid one has its default, and its error is in `errors`.
    description : str
        That of the preset, unless the model was changed since.
    hidden : set of str
        The fields that have no effect under these settings.
    missing_files : list of str
        The fields that name a file which the tab does not hold.
    options : dict
        The (value, caption) pairs of each menu that depends on a file.
    """

    def __init__(self, view: "type[View]", query: str) -> None:
        self.view, self.fields = view, view.get_fields()
        self.errors: dict[str, InputError] = {}
        self.options: dict[str, list[tuple[str, str]]] = {}
        self.missing_files: list[str] = []
        texts = parse_qs(query, keep_blank_values=True)
        self.warnings = [self._describe_unknown_key(key) for key in texts if key not in self.fields]
        preset = self._parse_field("preset", texts, {})
        defaults, self._texts = view.presets[preset].settings, texts
        self.settings = Settings(**{name: self._parse_field(name, texts, defaults) for name in self.fields})
        self.hidden = view.list_hidden_fields(self.settings)
        is_unchanged = texts.keys() <= {"preset", "click", "follow"}
        self.description = view.presets[preset].description if is_unchanged else view.description

    def list_changed_fields(self) -> list[str]:
        """Return the visible fields that the address sets."""
        return [name for name in self._texts if name in self.fields.keys() - self.hidden - {"preset"}]

    def get_schema_values(self) -> dict[str, Any]:
        """Return the visible settings that are keys of the view's schema. A file is given by its name."""
        return {
            name: value.name if isinstance(value, FileReference) else value
            for name, value in vars(self.settings).items()
            if name in self.view.schema.model_fields
            and name not in self.hidden
            and value not in (None, [], {})
        }

    def assign_context(
        self, script: Script, uploads: Mapping[str, bytes], files: dict[Any, Any]
    ) -> Expression:
        """Add the seed and the uploaded files to `script`. `files` caches what was read from them."""
        references = {
            name: value
            for name, value in vars(self.settings).items()
            if isinstance(value, FileReference) and name not in self.hidden
        }
        self.missing_files = [name for name, file in references.items() if file.digest not in uploads]
        for name in self.missing_files:
            file = references[name]
            raise InputError(f"The address names {file.name} (hash {file.digest}). Upload that file.", name)
        contents = {file.name: uploads[file.digest] for file in references.values()}
        if len(contents) < len(key := frozenset(references.values())):
            raise InputError("Two different uploads have the same name. Rename one, and upload it again.")
        if key not in files:
            files.clear()
            files[key] = UploadedFiles(contents)
        seed = self.settings.seed
        context = BuildContext(lambda stream: seed, files[key])
        text = f"{script.import_name(BuildContext)._text}.from_seed({seed})"
        return script.assign("context", Expression(text, f"{text} {sorted(key)}", lambda _: context))

    def assign_model(self, script: Script, values: Mapping[str, Any]) -> Expression:
        """Validate `values` with the view's schema, and add the instance to `script`."""
        table = wrap_builtin(dict)(**{name: value for name, value in values.items() if value is not None})
        return script.assign("model", script.import_name(self.view.schema).parse_table(table))

    def _parse_field(self, name: str, texts: Mapping[str, list[str]], defaults: Mapping[str, Any]) -> Any:
        kind, option = self.fields[name], self.view.schema.get_options().get(name)
        if name in texts:
            try:
                return kind.parse_texts(name, texts[name], option)
            except InputError as error:
                self.errors[name] = error
        return kind.parse_texts(name, [str(defaults.get(name, kind.default))], option)

    def _describe_unknown_key(self, key: str) -> Message:
        hint = "".join(f" Did you mean {name!r}?" for name in difflib.get_close_matches(key, self.fields, 1))
        text = f"The address has the unknown key {key!r:.80}, which has no effect.{hint}"
        return Message(text, [Action("Remove it", "setValues", [{key: None}])])
