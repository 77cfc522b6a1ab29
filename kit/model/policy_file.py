"""Reads a policy file, and names each mistake in it."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import jsonschema
import msgspec

from kit.errors.catalogue import Code
from kit.errors.exception import Fault, FaultCode, KitError, file_errors, shown_path
from kit.model.policy import Policy
from kit.parsing import yamlio
from kit.parsing.jsonio import pointer_token
from kit.parsing.limits import MIB, past_fixed_limit

_MOST_BYTES = MIB


def read_policy(path: Path) -> bytes:
    """No more than `parse_policy` needs to refuse it."""
    with file_errors(shown_path(path)), open(path, "rb") as file:
        return file.read(_MOST_BYTES + 1)


def parse_policy(data: bytes) -> Policy:
    remedy = "Check that `--policy` names the right file."
    if len(data) > _MOST_BYTES:
        raise past_fixed_limit("The policy file is larger than the limit.", remedy, "policyBytes", _MOST_BYTES)
    try:
        settings = _without_empty(yamlio.load(data) or {}, msgspec.to_builtins(Policy()))
    except KitError as error:
        if error.code is Code.LIMIT_EXCEEDED:
            message = f"The policy file is past a limit. {error.message}"
            raise KitError(error.code, message, remedy=remedy, **error.details) from error
        raise _invalid(list(error.faults)) from error
    validator = jsonschema.Draft202012Validator(msgspec.json.schema(Policy))
    if faults := [fault for error in validator.iter_errors(settings) for fault in _faults(error)]:
        raise _invalid(sorted(faults, key=lambda fault: fault.path))
    policy = msgspec.convert(settings, Policy)
    if faults := [*_license_faults("allow", policy.licenses.allow), *_license_faults("deny", policy.licenses.deny)]:
        raise _invalid(faults)
    return policy


def _license_faults(name: str, entries: tuple[str, ...]) -> Iterator[Fault]:
    for index, entry in enumerate(entries):
        from kit.model.license_rules import mistake_in

        if mistake := mistake_in(entry):
            yield Fault(f"/licenses/{name}/{index}", FaultCode.FORMAT_INVALID, mistake)


def _without_empty(settings: Any, defaults: Any) -> Any:
    """A heading with everything under it commented out means the defaults. A blank `required:` is a mistake."""
    if not (isinstance(settings, dict) and isinstance(defaults, dict)):
        return settings
    return {
        key: _without_empty(value, defaults.get(key))
        for key, value in settings.items()
        if value is not None or not isinstance(defaults.get(key), dict | tuple)
    }


def _invalid(faults: list[Fault]) -> KitError:
    remedy = "Correct the listed settings. The manual's policy page lists them all."
    return KitError(Code.USAGE_INVALID, "The policy file is not valid.", remedy=remedy, faults=faults)


def _faults(error: jsonschema.ValidationError) -> Iterator[Fault]:
    path = "".join(f"/{pointer_token(key)}" for key in error.absolute_path)
    schema: Any = error.schema
    found: Any = error.instance
    rule: Any = error.validator_value
    if error.validator == "additionalProperties":
        known = list(schema["properties"])
        for key in found.keys() - set(known):
            close = get_close_matches(str(key), known, n=1)
            advice = f"Did you mean `{close[0]}`?" if close else f"Known here: {', '.join(known)}."
            yield Fault(f"{path}/{pointer_token(key)}", FaultCode.UNKNOWN_FIELD, f"There is no such setting. {advice}")
    elif error.validator == "required":
        for key in set(rule) - found.keys():
            yield Fault(f"{path}/{key}", FaultCode.REQUIRED_MISSING, "A required setting is missing.")
    elif error.validator == "type":
        yield Fault(path, FaultCode.TYPE_MISMATCH, f"Expected a value of type {rule}.")
    elif error.validator == "anyOf" and (choices := [one for one in error.context if one.validator == "enum"]):
        yield from _faults(max(choices, key=lambda one: len(one.absolute_path)))
    elif error.validator == "enum":
        yield Fault(path, FaultCode.FORMAT_INVALID, f"Expected one of {', '.join(rule)}.")
    elif error.validator in ("minimum", "maximum"):
        yield Fault(path, FaultCode.FORMAT_INVALID, f"The {error.validator} is {rule}.")
    else:
        yield Fault(path, FaultCode.FORMAT_INVALID, "The value is not one that this setting allows.")
