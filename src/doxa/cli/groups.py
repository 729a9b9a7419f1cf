"""Expand each schema among a command's parameters into Typer options, under a heading of its help."""

import inspect
import shlex
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from typer.core import TyperCommand

from doxa.core.formatting import join_with_commas, list_pairs
from doxa.core.interface import Interface, use_interface
from doxa.core.validation import ensure_list


class CommandLine(Interface):
    """The syntax of a command, whose `options` are Typer's."""

    separator = " "

    def format_name(self, option: Any) -> str:
        return option.opts[0]

    def format_value(self, option: Any, value: Any) -> str:
        if option.is_flag:
            return (option.opts if value else option.secondary_opts)[0]
        values = list_pairs(value) if isinstance(value, dict) else ensure_list(value)
        if isinstance(value, list) and not option.multiple:
            values = [join_with_commas(value)]
        return " ".join(f"{option.opts[0]} {shlex.quote(str(item))}" for item in values)


def add_command(app: typer.Typer, name: str, command: Callable[..., None], summary: str) -> None:
    """Add `command` to `app`. Schemas may share a field, such as `encoding`, which is then one option."""
    declared = inspect.signature(command).parameters
    schemas = {
        key: each.annotation for key, each in declared.items() if hasattr(each.annotation, "get_options")
    }
    parameters = {
        key: each.replace(kind=each.KEYWORD_ONLY) for key, each in declared.items() if key not in schemas
    }
    own_keys, headings = list(parameters), {}
    for schema in schemas.values():
        for key, option in schema.get_options().items():
            if key not in headings:
                parameters[key] = _declare_parameter(key, schema.model_fields[key], option)
                owner = next(base for base in schema.__mro__ if key in inspect.get_annotations(base))
                headings[key] = owner.__doc__.rstrip(".")

    def run_command(**values: Any) -> None:
        instances = {key: schema.parse_options(values) for key, schema in schemas.items()}
        command(**instances, **{key: values[key] for key in own_keys})

    class SectionedCommand(TyperCommand):
        def invoke(self, ctx: Any) -> Any:
            options = {str(each.name): each for each in self.params if each.param_type_name == "option"}
            by_flag = {each.opts[0].lstrip("-"): each for each in options.values()}
            with use_interface(CommandLine(by_flag | options)):
                return super().invoke(ctx)

        def format_options(self, ctx: Any, formatter: Any) -> None:
            sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
            for each in self.get_params(ctx):
                is_argument = each.param_type_name == "argument"
                heading = "Arguments" if is_argument else headings.get(str(each.name), "Options")
                if record := each.get_help_record(ctx):
                    sections.setdefault(heading, []).append(record)
            for heading, records in sections.items():
                if records:
                    with formatter.section(heading):
                        formatter.write_dl(records)

    run_command.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    run_command.__annotations__ = {key: each.annotation for key, each in parameters.items()}
    app.command(name, cls=SectionedCommand, help=inspect.getdoc(command), short_help=summary)(run_command)


def _declare_parameter(key: str, field: Any, option: Any) -> inspect.Parameter:
    """Declare a field to Typer. Its default there is None, so that the schema knows which fields were set."""
    types = {str} if option.parse else _collect_scalar_types(field.annotation)
    value_type: Any = next(each for each in (str, float, int, bool) if each in types)
    flag, default = "--" + (option.flag or key).replace("_", "-").replace("/", "/--"), field.default
    if value_type is bool and default is not False and not option.flag:
        flag += f"/--no-{flag[2:]}"
    text = option.help + " May repeat." * (option.may_repeat and not option.is_positional)
    if type(default) in (str, float, int, dict):
        text += f"  [default: {' '.join(list_pairs(default)) if isinstance(default, dict) else default}]"
    settings = {"help": text, "metavar": option.metavar or ("FILE" if option.is_file else None)}
    declaration = typer.Argument(**settings) if option.is_positional else typer.Option(flag, **settings)
    annotation = Annotated[(list[value_type] if option.may_repeat else value_type) | None, declaration]  # type: ignore[valid-type]
    default = inspect.Parameter.empty if field.is_required() else None
    return inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _collect_scalar_types(annotation: Any) -> set[Any]:
    """Return the types in `annotation` and in its unions and lists, but not those in its dicts."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return set(map(type, arguments))
    if origin in (None, dict):
        return {annotation}
    return set().union(*map(_collect_scalar_types, arguments[:1] if origin is Annotated else arguments))
