"""The base class of the views, and the calculation that turns an address into replies."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

from doxa.config.schema import ModelSchema
from doxa.core.errors import InputError
from doxa.core.interface import use_interface
from doxa.core.progress import Progress
from doxa.explorer.fields import Field, Select
from doxa.explorer.results import Caption, Message, Result, Table
from doxa.explorer.script import Cache, Expression, Script
from doxa.explorer.state import Form, Settings, State

FILE_PRESET = "file"
"""The preset of every view for an uploaded file."""


class Preset(NamedTuple):
    """An example, whose `settings` replace the fields' defaults."""

    title: str
    description: str
    settings: Mapping[str, Any]


class Section(NamedTuple):
    """A group of fields that can be collapsed."""

    fields: Mapping[str, Field]
    is_open: bool = True


class Reply(NamedTuple):
    """A result or an error, with the script so far."""

    state: State
    script: Script
    result: Result | None = None
    error: Message | None = None

    @property
    def is_complete(self) -> bool:
        return self.result is None or self.result.is_complete


class View(ABC):
    """The fields and calculation of one model, and the plots of one page."""

    path: ClassVar[str]
    title: ClassVar[str]
    description: ClassVar[str]
    """The model in a sentence, for settings that no preset describes."""
    schema: ClassVar[type[ModelSchema]]
    upload_field: ClassVar[str]
    upload_label: ClassVar[str]
    presets: ClassVar[Mapping[str, Preset]]
    sections: ClassVar[Mapping[str, Section]]
    keywords: ClassVar[Mapping[str, Any]] = {}
    """The field for each keyword of the library that no field is named after."""
    plots: dict[str, Any]

    def __init__(self) -> None:
        self._cache: Cache = {}
        self._files: dict[Any, Any] = {}

    @classmethod
    def get_fields(cls) -> dict[str, Field]:
        titles = {name: preset.title for name, preset in cls.presets.items()}
        fields = {name: kind for section in cls.sections.values() for name, kind in section.fields.items()}
        return {"preset": Select("Example", next(iter(titles)), titles), **fields}

    @classmethod
    def create_form(cls) -> Form:
        fields = cls.get_fields()
        return Form({**{name: name for name in fields}, **cls.keywords}, fields)

    @staticmethod
    @abstractmethod
    def list_hidden_fields(settings: Settings) -> set[str]:
        """Return the fields that have no effect under `settings`."""

    @staticmethod
    @abstractmethod
    def compute_results(script: Script, state: State, context: Expression) -> Iterator[Result]:
        """Run the model. This is called in a worker thread, so it must not touch the plots."""

    @abstractmethod
    def draw_plots(self, plot_data: Any) -> dict[str, Caption]:
        """Update the plots, and return the caption of each one that is to be shown."""

    def search_items(self, text: str) -> list[Table]:
        """Return the tables that depend on the search box, for the result that was drawn last."""
        return []

    def compute_replies(
        self, query: str, uploads: Mapping[str, bytes], progress: Progress | None = None
    ) -> Iterator[Reply]:
        """Yield each stage of the result for the address `query`, or its error. `uploads` is by digest."""
        form, script = self.create_form(), Script(self._cache, progress)
        with use_interface(form):
            state = State(type(self), query)
            try:
                for name in state.errors.keys() - state.hidden:
                    raise state.errors[name]
                if getattr(state.settings, self.upload_field) is None:
                    raise InputError(f"{self.upload_label}, or choose an example.", self.upload_field)
                context = state.assign_context(script, uploads, self._files)
                for result in self.compute_results(script, state, context):
                    yield Reply(state, script, result)
            except InputError as error:
                yield Reply(state, script, error=form.build_message(error, state.list_changed_fields()))
