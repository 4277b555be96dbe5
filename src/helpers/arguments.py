"""Hold a function's arguments to its own annotations, with errors in plain words."""

import functools
import inspect
import numbers
from collections.abc import Callable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

from helpers.validation import boolean, instance, iterable, real_number

Checked = TypeVar("Checked", bound=Callable[..., Any])


def _conform(name: str, value: Any, kind: Any) -> Any:
    """Return the clean form of `value`. Arrays are left to the function's own checks."""
    origin, parts = get_origin(kind), [p for p in get_args(kind) if p is not NoneType]
    if kind is bool:
        return boolean(name, value)
    if kind in (int, float):
        number = real_number(name, value)
        return value if isinstance(value, numbers.Real) else number
    if kind is str and isinstance(value, numbers.Real):
        return str(value)
    if origin is UnionType and len(parts) == 1:
        return _conform(name, value, parts[0])
    if origin is Sequence:
        items = iterable(name, value)
        return [_conform(f"each of {name}", item, parts[0]) for item in items]
    if origin in (Mapping, Callable):
        return instance(name, value, origin)
    if origin is None and isinstance(kind, type) and kind not in (object, Any):
        return instance(name, value, kind)
    return value


def checked(function: Checked) -> Checked:
    """Check each call of a function, or of a class. None stands for an argument's default."""
    if isinstance(function, type):
        function.__init__ = checked(function.__init__)  # type: ignore[misc]
        return function
    signature = inspect.signature(function)

    @functools.wraps(function)
    def careful(*args: Any, **kwargs: Any) -> Any:
        call = signature.bind(*args, **kwargs)
        for name, value in call.arguments.items():
            wanted = signature.parameters[name]
            kind = wanted.annotation
            if value is None and wanted.default is not wanted.empty:
                call.arguments[name] = wanted.default
            elif wanted.kind is wanted.VAR_POSITIONAL:
                call.arguments[name] = [
                    _conform(f"each of {name}", v, kind) for v in value
                ]
            elif kind is not wanted.empty:
                call.arguments[name] = _conform(name, value, kind)
        return function(*call.args, **call.kwargs)

    return careful  # type: ignore[return-value]
