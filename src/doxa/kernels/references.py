"""Passing named tuples of arrays by reference between the functions of a CPU kernel.

Numba passes a tuple as all its scalars, some hundreds for the engine's bundles, at every call and every
assignment. A pointer halves the compilation time, and reads the same in the source.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_cast, lower_getattr_generic, models, register_model


class Reference(types.Type):
    """A read-only pointer to a named tuple in the caller's stack frame."""

    def __init__(self, bundle: types.BaseNamedTuple) -> None:
        self.bundle = bundle
        super().__init__(f"&{bundle}")

    @property
    def key(self) -> types.Type:
        return self.bundle

    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        return Conversion.safe if other == self.bundle else None


def to_parameter_type(kind: types.Type) -> types.Type:
    """Return the type in which a function receives an argument of type `kind`."""
    is_bundle = isinstance(kind, types.BaseNamedTuple) and any(
        isinstance(m, types.Array | types.BaseNamedTuple) for m in kind
    )
    return Reference(kind) if is_bundle else types.unliteral(kind)


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.bundle).get_value_type().as_pointer())


@infer_getattr
class _ReferenceAttributes(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> types.Type:
        return to_parameter_type(kind.bundle[kind.bundle.fields.index(name)])


@lower_getattr_generic(Reference)
def _emit_member(context: Any, builder: Any, kind: Reference, pointer: Any, name: str) -> Any:
    index = kind.bundle.fields.index(name)
    address = cgutils.gep_inbounds(builder, pointer, 0, index)
    if isinstance(to_parameter_type(kind.bundle[index]), Reference):
        return address
    return builder.load(address)


@lower_cast(types.BaseNamedTuple, Reference)
def _emit_reference(context: Any, builder: Any, source: types.Type, target: Reference, value: Any) -> Any:
    return cgutils.alloca_once_value(builder, value)
