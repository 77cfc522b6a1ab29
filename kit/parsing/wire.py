"""Validation against a wire shape: a struct that declares what we rely on in a format.

A fault costs the nearest thing that can be spared: an optional field, or an item of a list or map. That is reported
through `on_dropped`. A fault that reaches a required or `Essential` field of the document makes it E2008.
"""

from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, cast, get_args, get_origin

import msgspec
from msgspec import Meta, Raw, Struct

from kit.errors.catalogue import Code
from kit.errors.exception import Fault, FaultCode, KitError
from kit.parsing.jsonio import Members, decoder, pointer_token

T = TypeVar("T")
_ESSENTIAL = Meta(extra={"essential": True})
Essential = Annotated[T, _ESSENTIAL]
"""Marks an optional field whose loss, or the loss of one of its items, would misstate the document."""

_JSON_TYPES = {
    b"{": "an object",
    b"[": "an array",
    b'"': "a string",
    b"t": "a boolean",
    b"f": "a boolean",
    b"n": "null",
}
_PYTHON_TYPES: dict[Any, str] = {
    dict: "an object",
    list: "an array",
    tuple: "an array",
    str: "a string",
    bool: "a boolean",
    int: "a number",
    float: "a number",
}
_FAILED: Any = object()


def decode(
    source: Members | Raw,
    shape: type[T],
    *,
    max_faults: int,
    at: str = "",
    on_dropped: Callable[[str, Raw], None] | None = None,
) -> T:
    """Decode `source`, which lies at the pointer `at`. Without `on_dropped`, every fault is fatal."""
    walk = _Walk(max_faults, on_dropped)
    value = walk.fields(source, shape, at) if isinstance(source, dict) else walk.value(source, shape, at)
    if value is _FAILED:
        more = {"faultsTruncated": True} if len(walk.faults) > max_faults else {}
        raise KitError(Code.SCHEMA_INVALID, faults=walk.faults[:max_faults], **cast(Any, more))
    return cast(T, value)


@cache
def _fields(shape: Any) -> list[tuple[msgspec.structs.FieldInfo, bool]]:
    """Each field, and whether it is essential."""
    return [(field, _ESSENTIAL in getattr(field.type, "__metadata__", ())) for field in msgspec.structs.fields(shape)]


def _is_struct(shape: Any) -> bool:
    return isinstance(shape, type) and issubclass(shape, Struct)


@cache
def _choices(shape: Any) -> dict[str, Any]:
    """What `shape` allows, by the name of the JSON type."""
    origin = get_origin(shape)
    if origin is Annotated:
        return _choices(get_args(shape)[0])
    if origin in (Union, UnionType):
        return {name: one for arg in get_args(shape) if arg is not NoneType for name, one in _choices(arg).items()}
    return {"an object" if _is_struct(shape) else _PYTHON_TYPES.get(origin or shape, "a string"): shape}


def _json_type(raw: Raw) -> str:
    return _JSON_TYPES.get(bytes(memoryview(raw)[:1]), "a number")


class _Walk:
    """Decodes at full speed, and descends only into the parts that fail."""

    def __init__(self, max_faults: int, on_dropped: Callable[[str, Raw], None] | None) -> None:
        self.faults: list[Fault] = []
        self.max_faults = max_faults
        self.on_dropped = on_dropped

    def value(self, raw: Raw, shape: Any, path: str, essential: bool = True) -> Any:
        try:
            return decoder(shape)(raw)
        except msgspec.ValidationError:
            pass
        found, choices = _json_type(raw), _choices(shape)
        if found not in choices:
            return self._fail(path, FaultCode.TYPE_MISMATCH, f"Expected {' or '.join(choices)}, found {found}.")
        choice = choices[found]
        if _is_struct(choice):
            return self.fields(decoder(Members)(raw), choice, path)
        if found == "an object":
            members = decoder(Members)(raw)
            items = self._items(members.items(), get_args(choice)[1], path, essential)
            if items is _FAILED:
                return items
            return {key: value for key, value in zip(members, items, strict=True) if value is not _FAILED}
        if found == "an array":
            items = self._items(enumerate(decoder(list[Raw])(raw)), get_args(choice)[0], path, essential)
            return items if items is _FAILED else get_origin(choice)(value for value in items if value is not _FAILED)
        return self._fail(path, FaultCode.FORMAT_INVALID, "The value is not one that this field allows.")

    def fields(self, members: Members, shape: Any, path: str) -> Any:
        values, failed = {}, False
        for field, essential in _fields(shape):
            raw, at = members.get(field.encode_name), f"{path}/{pointer_token(field.encode_name)}"
            if raw is None and field.required:
                self._fail(at, FaultCode.REQUIRED_MISSING, "A required field is missing.")
                failed = True
            elif raw is not None and (field.required or _json_type(raw) != "null"):
                value = self._part(raw, field.type, at, essential or field.required)
                if value is not _FAILED:
                    values[field.name] = value
                elif essential or field.required or not self.on_dropped:
                    failed = True
        return _FAILED if failed else shape(**values)

    def _items(self, items: Any, shape: Any, path: str, essential: bool) -> Any:
        """Each item's value, with `_FAILED` in the place of one that was dropped."""
        values, failed = [], False
        for key, raw in items:
            values.append(self._part(raw, shape, f"{path}/{pointer_token(key)}", essential))
            if values[-1] is _FAILED and (essential or not self.on_dropped):
                failed = True
                if len(self.faults) > self.max_faults:
                    break
        return _FAILED if failed else values

    def _part(self, raw: Raw, shape: Any, path: str, essential: bool) -> Any:
        known_faults = len(self.faults)
        value = self.value(raw, shape, path, essential)
        if value is _FAILED and not essential and self.on_dropped:
            del self.faults[known_faults:]
            self.on_dropped(path, raw)
        return value

    def _fail(self, path: str, code: FaultCode, message: str) -> Any:
        self.faults.append(Fault(path, code, message))
        return _FAILED
