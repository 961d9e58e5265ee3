"""The interface to numba: registers jitable functions and compiles kernels."""

from collections.abc import Callable
from typing import Any

import numba
from filelock import FileLock
from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils

from . import kernel_cache

_JIT_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
#: How long to wait for another process that is compiling the same kernel.
_LOCK_TIMEOUT_SECONDS = 40


def register_jitable(function: Callable[..., Any], inline: bool) -> None:
    """Make `function` callable from compiled code, and force inlining if `inline` is true."""
    extending.register_jitable(forceinline=inline, **_JIT_OPTIONS)(function)


def register_loop(function: Callable[..., Any], loop: Callable[..., Any]) -> None:
    """Compile calls to `function` as calls to `loop`."""
    extending.overload(function, jit_options=_JIT_OPTIONS, strict=False)(lambda *_types: loop)


def register_integer_cast(function: Callable[[Any], Any], type_name: str) -> None:
    """Compile calls to `function` as a cast to the numba integer type `type_name`."""
    target_type = getattr(types, type_name)
    extending.type_callable(function)(lambda _context: lambda value: target_type)

    @extending.lower_builtin(function, types.Integer)
    def lower_cast(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[0], signature.args[0], target_type)


def register_prefetch(function: Callable[[Any, Any], None]) -> None:
    """Compile calls to `function(array, index)` as a prefetch of `array[index]`, or of that row."""
    extending.type_callable(function)(lambda _context: lambda array, index: types.void)

    @extending.lower_builtin(function, types.Array, types.Integer)
    def lower_prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, args[0])
        index = context.cast(builder, args[1], signature.args[1], types.intp)
        offset = builder.mul(index, builder.extract_value(array.strides, 0))
        address = cgutils.pointer_add(builder, array.data, offset, cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        intrinsic = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        # The arguments mean: for reading, into every cache level, as data.
        builder.call(intrinsic, [address, *map(cgutils.int32_t, (0, 3, 1))])
        return context.get_dummy_value()


def register_scipy_function(function: Callable[..., Any]) -> None:
    """Compile calls to `function` as calls to the `scipy.special` function of the same name.

    It is linked by symbol name, because code that embeds an address cannot be cached.
    """
    symbol = f"infogain_{function.__name__}"
    address = extending.get_cython_function_address(
        "scipy.special.cython_special", function.__name__
    )
    binding.add_symbol(symbol, address)
    # Cython adds the third argument.
    signature = types.double(types.double, types.double, types.intc)
    external_function = types.ExternalFunction(symbol, signature)
    register_overload = extending.overload(function, jit_options=_JIT_OPTIONS)
    register_overload(lambda a, b: lambda a, b: external_function(a, b, 0))


def is_jit_disabled() -> bool:
    """Whether NUMBA_DISABLE_JIT is set, which makes `njit` return its argument uncompiled."""
    return bool(numba.config.DISABLE_JIT)  # type: ignore[attr-defined]


def compile_kernel(function: Callable[..., Any], name: str, args: tuple[Any, ...]) -> Any:
    """Compile `function` for the types of `args`, cache it as `name` and return the dispatcher.

    The dispatcher compiles another specialization when it is called with other types.
    """
    signature = tuple(map(numba.typeof, args))
    try:
        dispatcher = _create_caching_dispatcher(function, name)
        dispatcher.compile(signature)
    except (RuntimeError, OSError):  # The cache is not writable, or its lock timed out.
        dispatcher = numba.njit(function, nogil=True, **_JIT_OPTIONS)
        dispatcher.compile(signature)
    return dispatcher


def _create_caching_dispatcher(function: Callable[..., Any], name: str) -> Any:
    directory = kernel_cache.create_kernel_directory(name)
    original_directory = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = str(directory)  # type: ignore[attr-defined]
    try:
        dispatcher = numba.njit(function, nogil=True, cache=True, **_JIT_OPTIONS)
    finally:
        numba.config.CACHE_DIR = original_directory  # type: ignore[attr-defined]
    compile_without_lock = dispatcher.compile

    def compile_with_lock(signature: Any) -> Any:
        # numba takes no lock, so one process's index file could point to another's object code.
        with (
            FileLock(directory / "lock", timeout=_LOCK_TIMEOUT_SECONDS),
            kernel_cache.verify_checksums(directory),
        ):
            return compile_without_lock(signature)

    dispatcher.compile = compile_with_lock
    return dispatcher
