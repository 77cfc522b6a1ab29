"""The one exception that the kit raises, and how foreign exceptions become it."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import StrEnum
from typing import Any

from msgspec import Struct

from kit.errors.catalogue import ERRORS, Code


class Stage(StrEnum):
    KIT = "kit_verification"
    TRUST_ROOT = "trust_root_verification"
    READ = "read"
    SCHEMA = "schema_validation"
    SIGNATURE = "signature_verification"
    NORMALIZATION = "normalization"
    STORE = "store"
    DELIVERY = "delivery"


class FaultCode(StrEnum):
    REQUIRED_MISSING = "schema_required_missing"
    TYPE_MISMATCH = "schema_type_mismatch"
    FORMAT_INVALID = "schema_format_invalid"
    UNKNOWN_FIELD = "schema_unknown_field"
    CONSTRAINT_VIOLATED = "schema_constraint_violated"
    SYNTAX_INVALID = "syntax_invalid"


class Fault(Struct, frozen=True, omit_defaults=True):
    """One thing that is wrong in a document, at a JSON Pointer."""

    path: str
    code: FaultCode
    message: str
    line: int | None = None
    column: int | None = None


class KitError(Exception):
    """A classified failure. `message` and `remedy` are our own fixed sentences; values go in `details`."""

    def __init__(
        self,
        code: Code,
        message: str | None = None,
        *,
        remedy: str | None = None,
        stage: Stage | None = None,
        faults: Sequence[Fault] = (),
        **details: Any,
    ) -> None:
        super().__init__(code)
        self.code = code
        self.message = message or ERRORS[code].message
        self.remedy = remedy or ERRORS[code].remedy
        self.stage = stage
        self.faults = tuple(faults)
        self.details = details
        self.attempt = 0
        """The retries made before this failure."""
        self.retry_after: int | None = None
        """Milliseconds to wait before the next try, where the other side said so."""

    def __str__(self) -> str:
        return f"{self.code} {self.code.category}: {self.message} {self.remedy}"


def syntax_error(syntax: str, message: str, line: int, column: int) -> KitError:
    fault = Fault("", FaultCode.SYNTAX_INVALID, message, line, column)
    remedy = "Check that the file was copied whole and holds nothing else, or ask its producer for a new one."
    return KitError(Code.SCHEMA_INVALID, f"The file is not well-formed {syntax}.", remedy=remedy, faults=[fault])


def classify(error: BaseException) -> KitError:
    """Give any exception a code, keeping none of its text."""
    if isinstance(error, KitError):
        return error
    if isinstance(error, KeyboardInterrupt):
        return KitError(Code.CANCELLED)
    if isinstance(error, RecursionError):
        return KitError(Code.LIMIT_EXCEEDED, "The document is nested too deeply.", limit="maxDepth")
    if isinstance(error, MemoryError):
        remedy = "Run it with `--jobs 1`, or on a host with more memory."
        return KitError(Code.LIMIT_EXCEEDED, "The host ran out of memory.", remedy=remedy, limit="memory")
    innermost = own_frames(error)[-1:]  # Outer frames differ between a worker and the main process.
    internal = KitError(Code.INTERNAL_UNEXPECTED, exception=type(error).__name__, frames=innermost)
    internal.__cause__ = error
    return internal


def release(error: BaseException) -> None:
    """Free what the failed work held. Its frames form cycles, and would stay while the next file is read."""
    link: BaseException | None = error
    while link:
        trace = link.__traceback__
        while trace:
            with suppress(RuntimeError):  # The frame that caught it is still running.
                trace.tb_frame.clear()
            trace = trace.tb_next
        link = link.__context__


def own_frames(error: BaseException) -> list[str]:
    """Outermost first. A frame is a place in our code, and holds no value."""
    frames, trace = [], error.__traceback__
    while trace:
        module = trace.tb_frame.f_globals.get("__name__", "")
        if module.startswith("kit."):
            frames.append(f"{module}:{trace.tb_frame.f_code.co_name}:{trace.tb_lineno}")
        trace = trace.tb_next
    return frames


@contextmanager
def during(stage: Stage) -> Iterator[None]:
    """Classify whatever is raised inside, and give it this stage unless it has one."""
    try:
        yield
    except Exception as raised:
        error = classify(raised)
        error.stage = error.stage or stage
        raise error from error.__cause__


def printable_name(path: str | os.PathLike[str]) -> str:
    """A file name as valid Unicode, the same in every locale."""
    return os.fsencode(path).decode(errors="backslashreplace")


def shown_path(path: str | os.PathLike[str]) -> str:
    """A path that the user gave, fit for output: an absolute one is cut to its last part."""
    return printable_name(os.path.basename(os.path.normpath(path)) if os.path.isabs(path) else path)


@contextmanager
def file_errors(name: str | None = None, *, writing: bool = False) -> Iterator[None]:
    """Turn the operating system's errors about the file `name` into ours."""
    try:
        yield
    except OSError as error:
        details: dict[str, Any] = {"file": name} if name else {}
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            message = "The folder to write in does not exist." if writing else "The file or folder does not exist."
            raise KitError(Code.NOT_FOUND, message, **details) from error
        if isinstance(error, PermissionError):
            message = f"Permission to {'write' if writing else 'read'} the file or folder was denied."
            remedy = "Correct its permissions, or run as a user who has them."
            raise KitError(Code.ACCESS_DENIED, message, remedy=remedy, **details) from error
        if isinstance(error, IsADirectoryError):
            raise KitError(Code.USAGE_INVALID, "A folder was named where a file is needed.", **details) from error
        details["errno"] = errno.errorcode.get(error.errno or 0)
        if error.errno in (errno.ENAMETOOLONG, errno.ELOOP):
            raise KitError(Code.NOT_FOUND, "The path is too long, or its links form a loop.", **details) from error
        if writing:
            raise KitError(Code.STORAGE_FAILED, "The file could not be written.", **details) from error
        raise KitError(Code.TRANSIENT_IO, **details) from error
