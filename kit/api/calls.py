"""The edge of the API: arguments are held to their annotations, and every failure leaves as a `KitError`."""

import inspect
import os
import re
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import PurePath
from types import GeneratorType, UnionType
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, Union, cast, get_args, get_origin

from kit.api.callbacks import guarded
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, classify

P = ParamSpec("P")
T = TypeVar("T")
AnyPath = str | os.PathLike[str]
_NO_CHARACTER = re.compile("[\ud800-\udc7f\udd00-\udfff]").search
"""The other surrogates stand for bytes of a file's name."""


def public(function: Callable[P, T]) -> Callable[P, T]:
    @wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        with classified():
            signature = inspect.signature(function)
            try:
                bound = signature.bind(*arguments, **options)
            except TypeError as error:
                remedy = f"`help` on `{function.__qualname__}` lists what it takes."
                message = "An argument is missing or unknown."
                raise KitError(Code.USAGE_INVALID, message, remedy=remedy, problem=str(error)) from None
            for name, value in bound.arguments.items():
                parameter = signature.parameters[name]
                for one in value if parameter.kind is parameter.VAR_POSITIONAL else [value]:
                    check_argument(name, one, parameter.annotation)
                if "Callable" in str(parameter.annotation):
                    bound.arguments[name] = guarded(name, value)
            result = function(*bound.args, **bound.kwargs)
        return cast(T, _classifying(result)) if isinstance(result, GeneratorType) else result

    return call


@contextmanager
def classified() -> Iterator[None]:
    try:
        yield
    except Exception as raised:
        error = classify(raised)
        raise error from error.__cause__


def _classifying(values: Generator[T, None, None]) -> Generator[T, None, None]:
    with classified():
        yield from values


def invalid(name: str, expected: str) -> KitError:
    message, remedy = f"The argument `{name}` is not valid.", f"Give {expected}."
    return KitError(Code.USAGE_INVALID, message, remedy=remedy, argument=name)


def check_fields(value: object) -> None:
    """Hold a struct that the caller made to its annotations, which its constructor does not."""
    for name, annotation in type(value).__annotations__.items():
        check_argument(name, getattr(value, name), annotation)


def check_argument(name: str, value: object, annotation: Any) -> None:
    if expected := _unmet(value, annotation):
        raise invalid(name, expected)


def _unmet(value: Any, annotation: Any) -> str | None:
    """What the annotation asks for, in words, if the value is not that. One in quotes is left to the function."""
    if isinstance(value, str | PurePath) and _NO_CHARACTER(str(value)):
        return "valid Unicode"
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        if os.PathLike[str] in arguments:
            arguments = tuple(choice for choice in arguments if choice is not str)
        unmet = [_unmet(value, choice) for choice in arguments]
        return " or ".join(filter(None, dict.fromkeys(unmet))) if all(unmet) else None
    if origin is os.PathLike:
        fits = isinstance(value, str | os.PathLike) and isinstance(path := os.fspath(value), str) and "\0" not in path
        return None if fits else "a path"
    if origin is Literal:
        return None if value in arguments else "one of " + ", ".join(map(str, arguments))
    if origin is Annotated:
        allowed: range = arguments[1]
        return None if type(value) is int and value in allowed else f"a whole number from {allowed[0]} to {allowed[-1]}"
    if origin in (Sequence, list, tuple):
        if isinstance(value, str | bytes | Mapping) or not isinstance(value, Sequence):
            return "a list"
        wanted = next(filter(None, (_unmet(item, arguments[0]) for item in value)), None)
        return wanted and f"a list, with each item {wanted}"
    kind = origin or annotation
    if isinstance(kind, type) and kind not in (Any, inspect.Parameter.empty) and not isinstance(value, kind):
        return "None" if kind is type(None) else f"a {kind.__name__}"
    return None
