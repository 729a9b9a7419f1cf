"""Decorators for the functions that kernels call, on a CPU or a GPU.

Numba optimizes each callee and generates its machine code, then does both again in every caller. For a
kernel of nested functions that is most of the compilation time. On a CPU these decorators stop at LLVM IR,
so that only the kernel is optimized.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, register_jitable

from doxa.kernels.references import to_parameter_type

Function = TypeVar("Function", bound=Callable[..., Any])


class _UnoptimizedLibrary(JITCodeLibrary):
    """A library that is only linked into others. If Numba renames these hooks, compiling just gets slower."""

    attributes: tuple[str, ...] = ()

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith("_ZN") and not function.is_declaration:
                for attribute in self.attributes:
                    function.attributes.add(attribute)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _register_for_cpu(name: Any, function: Any, force_inline: bool) -> None:
    @cache
    def compile_to_ir(argument_types: tuple) -> Any:
        flags, context = compiler.Flags(), cpu_target.target_context
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.nrt, flags.error_model, flags.forceinline = False, "numpy", force_inline
        library = _UnoptimizedLibrary(context.codegen(), function.__name__)
        library.attributes = () if force_inline else ("noinline", "optsize")
        return compiler.compile_extra(
            cpu_target.typing_context, context, function, argument_types, None, flags, {}, library
        )

    class Template(AbstractTemplate):
        key = name
        metadata = {"target": "cpu"}  # noqa: RUF012 (takes precedence over the generic registration)

        def generic(self, arguments: tuple, keywords: dict) -> Any:
            return compile_to_ir(tuple(map(to_parameter_type, arguments))).signature

        def get_impl_key(self, signature: Any) -> Any:
            return compile_to_ir

    def emit_call(context: Any, builder: Any, signature: Any, values: list) -> Any:
        result = compile_to_ir(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, values)

    infer_global(name, types.Function(Template))
    lower_builtin(compile_to_ir, types.VarArg(types.Any))(emit_call)


def inlined(function: Function) -> Function:
    """Let kernels call `function`, which must not allocate, and always inline it."""
    register_jitable(_nrt=False, error_model="numpy", forceinline=True)(function)
    _register_for_cpu(function, function, True)
    return function


def called(function: Function) -> Function:
    """Let kernels call `function`, which must not allocate, and compile it once and for size."""
    register_jitable(_nrt=False, error_model="numpy")(function)
    _register_for_cpu(function, function, False)
    return function


def implement_on_cpu(name: Callable[..., Any]) -> Callable[[Function], Function]:
    """Compile calls of the function `name` in CPU kernels as the decorated function."""

    def register(function: Function) -> Function:
        _register_for_cpu(name, function, True)
        return function

    return register
