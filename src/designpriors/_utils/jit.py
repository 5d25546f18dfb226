"""numba decorators whose disk cache cannot go stale, and which compile once however many processes start together.

The cache only saves time, so no cache failure raises. NUMBA_DISABLE_JIT applies only to the user's own functions: ours
call BLAS through symbols, and rely on integer wraparound and on division by zero that does not raise.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import Timer
from typing import Any, cast

import numba as typed_numba
from numba.core.caching import FunctionCache, NullCache

from designpriors._utils.heartbeat_lock import hold_heartbeat_lock
from designpriors._utils.source_hash import compute_source_hash, get_cache_directory, is_package_module

numba: Any = typed_numba  # Its type stubs lack the options used here.

# Sums may be reordered and fused so that loops vectorise. NaN and infinity keep their meaning.
_OPTIONS = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy", "no_cfunc_wrapper": True}
# A process that holds the lock without a heartbeat for this long is suspended, or its host has failed.
_LOCK_TIMEOUT_SECONDS = 60
_NOTICE_DELAY_SECONDS = 2.0
_COMPILING_NOTICE = "designpriors is compiling, which can take a minute. Later runs reuse that."
_WAITING_NOTICE = "designpriors is waiting for another process to compile a kernel."


def jit_internal[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return cast(Function, _make_dispatcher(function, no_cpython_wrapper=True))


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile an internal function that neither allocates nor returns arrays.

    LLVM inlines it and it counts no references. Both overheads would exceed the arithmetic of a small problem.
    """
    return cast(Function, _make_dispatcher(function, no_cpython_wrapper=True, _nrt=False, forceinline=True))


def jit_no_refcount[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile as `jit_inline` does, but without inlining: for a long function with several callers."""
    return cast(Function, _make_dispatcher(function, no_cpython_wrapper=True, _nrt=False))


def jit_always_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Inline a large function into its only caller at numba's IR level, so that it is optimised once."""
    return cast(Function, _make_dispatcher(function, inline="always"))


def register_namedtuple_method(name: str) -> None:
    """Let compiled code call the two-argument method `name` of any named tuple, with the options of `jit_inline`."""
    options = {"strict": False, "jit_options": {**_OPTIONS, "_nrt": False, "forceinline": True}}
    register = numba.extending.overload_method(numba.types.BaseNamedTuple, name, **options)
    register(lambda self, first, second: getattr(self.instance_class, name))


def jit_kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk.

    Pass the same argument types at every call (C-ordered, writable arrays): other types compile another signature.
    """
    dispatcher = _make_dispatcher(function, nogil=True, **options)
    compile_signature = dispatcher.compile
    # Hashed at import, so that an edit during the run cannot store the imported code under the new source's key.
    source_hash = compute_source_hash(function.__module__)

    def compile_with_cache(signature: Any) -> Any:
        cache_key = _compute_cache_key(source_hash, signature)
        with _override_numba_config(DISABLE_JIT=0), _attach_cache(dispatcher, cache_key):
            return compile_signature(signature)

    dispatcher.compile = compile_with_cache
    return cast(Function, dispatcher)


def jit_kernel_no_refcount[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a `jit_kernel` that neither allocates nor returns arrays, without reference counting."""
    return jit_kernel(function, _nrt=False)


def _compute_cache_key(source_hash: str, signature: Iterable[Any]) -> str | None:
    """Return the name of a signature's cache directory, or None if the signature must not be cached.

    numba watches only the kernel's own file. The key covers the modules that the kernel imports, and those that define
    its named-tuple arguments, whose methods are compiled into it. Code outside the package has no such hash.
    """
    modules = sorted(set(_find_namedtuple_modules(signature)))
    if not all(map(is_package_module, modules)):
        return None
    return "-".join([source_hash, *(compute_source_hash(module)[:8] for module in modules)])


def _find_namedtuple_modules(types: Iterable[Any]) -> Iterator[str]:
    for numba_type in types:
        if isinstance(numba_type, numba.types.BaseNamedTuple):
            yield numba_type.instance_class.__module__
        if isinstance(numba_type, numba.types.BaseTuple):
            yield from _find_namedtuple_modules(numba_type.types)


@cache  # Log each message once per process.
def _log_notice(message: str) -> None:
    logging.getLogger("designpriors").warning(message)


@contextmanager
def _log_if_slow(message: str) -> Iterator[None]:
    """Log `message` if the block takes longer than compiling a small kernel does."""
    timer = Timer(_NOTICE_DELAY_SECONDS, _log_notice, [message])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _make_dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    with _override_numba_config(DISABLE_JIT=0):
        return numba.njit(**options, **_OPTIONS)(function)


@contextmanager
def _override_numba_config(**settings: Any) -> Iterator[None]:
    with numba.core.compiler_lock.global_compiler_lock:
        # Otherwise a compilation would reload a changed environment, and discard the overrides.
        numba.config.reload_config()
        previous_settings = {name: getattr(numba.config, name) for name in settings}
        vars(numba.config).update(settings)
        try:
            yield
        finally:
            vars(numba.config).update(previous_settings)


@contextmanager
def _attach_cache(dispatcher: Any, cache_key: str | None) -> Iterator[None]:
    """Give the dispatcher the cache named `cache_key`, and hold its lock. Skip whichever the file system refuses."""
    dispatcher._cache = NullCache()
    with ExitStack() as stack:

        def start_compiling_notice() -> None:
            stack.enter_context(_log_if_slow(_COMPILING_NOTICE))

        if cache_key is not None:
            # RuntimeError: no home directory, no directory that numba accepts, or a file system without locks.
            with suppress(OSError, RuntimeError):
                directory = (get_cache_directory() / cache_key).absolute()
                directory.mkdir(parents=True, exist_ok=True)
                with _override_numba_config(CACHE_DIR=str(directory)):
                    function_cache = _FaultTolerantCache(dispatcher.py_func, on_miss=start_compiling_notice)
                # numba replaces an unwritable directory with one of its own choice, which could go stale.
                if Path(function_cache.cache_path).is_relative_to(directory):
                    dispatcher._cache = function_cache
                    lock_path = directory / f"{dispatcher.__name__}.lock"
                    with _log_if_slow(_WAITING_NOTICE):
                        stack.enter_context(hold_heartbeat_lock(lock_path, _LOCK_TIMEOUT_SECONDS))
        if isinstance(dispatcher._cache, NullCache):
            start_compiling_notice()
        yield


class _FaultTolerantCache(FunctionCache):
    """A cache that treats a corrupt or unwritable file as a miss, and calls `on_miss` before numba compiles."""

    def __init__(self, function: Callable[..., Any], on_miss: Callable[[], None]) -> None:
        super().__init__(function)
        self._on_miss = on_miss

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            overload = super().load_overload(sig, target_context)
        except Exception:  # Unpickling a corrupt file can raise any exception.
            with suppress(OSError):
                self.flush()
            overload = None
        if overload is None:
            self._on_miss()
        return overload

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # Saving reads the index, which may be corrupt and unwritable.
            super().save_overload(sig, data)
