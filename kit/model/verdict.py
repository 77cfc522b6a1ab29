"""What the kit says about a file or a run: the lines of `ingest --json` and of the log."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict, replace

from kit import __version__
from kit.errors import retries as retry
from kit.errors.catalogue import ERRORS, WARNINGS, Code, Kind
from kit.errors.exception import Fault, KitError, Stage
from kit.errors.retries import Retries
from kit.hashing import Hash, TraceId, trace_id
from kit.model.grants import Grant, Grants
from kit.parsing.dates import Instant


class Output(Struct, rename="camel", omit_defaults=True):
    """The base of what commands print as JSON."""


class Basis(Struct, frozen=True, rename="camel"):
    """All that verdicts depend on besides the input. A part is None until it has been verified."""

    kit_version: str = __version__
    kit_hash: Hash | None = None
    trust_root_hash: Hash | None = None
    policy_hash: Hash | None = None
    as_of: Instant | None = None


class Context(Output):
    """What is known about the input so far."""

    tool: str | None = None
    tool_version: str | None = None
    adapter_version: str | None = None
    input_size: int | None = None
    component_count: int | None = None


class Cause(Output):
    stage: Stage
    error: str
    path: str | None


class Diagnostics(Output):
    mode: Literal["offline"]
    kit_version: str
    kit_hash: Hash | None
    trust_root_hash: Hash | None
    policy_hash: Hash | None
    as_of: Instant | None
    input_hash: Hash | None
    trace_id: TraceId
    stage: Stage
    context: Context
    error_chain: list[Cause] | UnsetType = UNSET

    @property
    def basis(self) -> Basis:
        return Basis(self.kit_version, self.kit_hash, self.trust_root_hash, self.policy_hash, self.as_of)


class Notice(Output):
    """A warning."""

    code: Code
    category: str
    message: str
    details: dict[str, Any]


Party = tuple[str, ...]
"""Equal for signatures that count as one signer's."""


class Signer(Output):
    scheme: str
    key_id: str
    name: str
    """The label that the trust root gives the key."""
    identity: str | None = None
    """Whom a certificate or an OpenPGP key names."""
    scope: str | None = None
    """The glob of the key's scope that the input matched."""
    authority: str | None = None
    """The id of the CA through which a certificate is trusted."""

    def party(self, grants: Grants) -> Party:
        """Keys with an identical scope, identities of one pattern and certificates of one CA and subject are one."""
        if authority := self._authority(grants):
            return "certificate", authority, self.identity or self.key_id
        if scopes := self.grant(grants).scopes:
            return "scope", *sorted(scopes)
        return "key", self.key_id  # A keyless signer has the id of its pattern.

    def grant(self, grants: Grants) -> Grant:
        """Of a key that the store's root does not list, only the scope that it matched is known."""
        listed = grants.by_id.get(self._authority(grants) or self.key_id)
        return listed or Grant((self.scope,) if self.scope else ())

    def _authority(self, grants: Grants) -> str | None:
        if self.key_id in grants.by_id:
            return None
        # A verdict of 0.1.0 gives only the CA's name.
        return self.authority or (grants.authorities.get(self.name) if self.identity else None)


class Provenance(Output):
    verified: bool
    fallback_level: Literal[1, 2, 3]
    signers: list[Signer]


class ResultOutput(Output):
    format: str
    spec_version: str | None
    component_count: int
    vulnerability_count: int
    inventory: bool
    provenance: Provenance
    output_hash: Hash


class Result(Output):
    status: Literal["accepted", "accepted_with_warnings"]
    warnings: list[Notice]
    output: ResultOutput
    side_files: list[str]
    diagnostics: Diagnostics


class Failure(Output, kw_only=True):
    code: Code
    category: str
    kind: Kind
    message: str
    remedy: str
    retryable: bool
    retry_after: int | UnsetType = UNSET
    attempt: int | UnsetType = UNSET
    max_attempts: int | UnsetType = UNSET
    details: dict[str, Any]
    errors: list[Fault]
    side_files: list[str] = []
    diagnostics: Diagnostics

    @property
    def is_inconclusive(self) -> bool:
        """Whether the host, its clock or the kit failed, so that nothing was learned about the document."""
        of_the_host = Code.INTERNAL_UNEXPECTED, Code.STORAGE_FAILED, Code.DATE_REQUIRED, Code.CANCELLED
        return self.retryable or self.code in of_the_host or self.details.get("limit") == "memory"


class Skipped(Output):
    reason: str
    input_hash: Hash | None = None
    """Only of a file that may be a list of components, and so is a gap."""


class Verdict(Output):
    """One file's line. It has exactly one of `result`, `error` and `skipped`."""

    input: str
    result: Result | None = None
    error: Failure | None = None
    skipped: Skipped | None = None

    @property
    def diagnostics(self) -> Diagnostics | None:
        judged = self.result or self.error
        return judged.diagnostics if judged else None

    def under(self, basis: Basis) -> "Verdict":
        """The same verdict, as a run with this basis gives it."""
        if not self.diagnostics:
            return self
        facts = replace(self.diagnostics, **asdict(basis))
        return Verdict(self.input, *(part and replace(part, diagnostics=facts) for part in (self.result, self.error)))  # type: ignore[arg-type]


class Summary(Struct, rename="camel"):
    accepted: int = 0
    accepted_with_warnings: int = 0
    rejected: int = 0
    skipped: int = 0

    def count(self, verdict: Verdict) -> None:
        if verdict.result and verdict.result.warnings:
            self.accepted_with_warnings += 1
        elif verdict.result:
            self.accepted += 1
        elif verdict.error:
            self.rejected += 1
        else:
            self.skipped += 1


class SummaryLine(Output):
    summary: Summary


class ErrorLine(Output):
    """The last line of a command that failed as a whole."""

    error: Failure


class LogCode(Output):
    code: Code
    category: str


class LogContext(Output):
    trace_id: TraceId
    tool: str | None
    input_hash: Hash | None


class LogLine(Output):
    level: Literal["info", "warning", "error"]
    logger: str
    message: str
    error: LogCode | None
    context: LogContext


def notice(code: Code, message: str | None = None, **details: Any) -> Notice:
    return Notice(code, code.category, message or WARNINGS[code].message, details)


def diagnostics(basis: Basis, stage: Stage, input_hash: str | None, fallback: str, context: Context) -> Diagnostics:
    return Diagnostics(
        "offline",
        basis.kit_version,
        basis.kit_hash,
        basis.trust_root_hash,
        basis.policy_hash,
        basis.as_of,
        input_hash,
        trace_id(input_hash, fallback),
        stage,
        context,
    )


def failure(
    error: KitError,
    basis: Basis,
    retries: Retries,
    *,
    name: str | None = None,
    input_hash: str | None = None,
    context: Context | None = None,
    side_files: Sequence[str] = (),
) -> Failure:
    """Describe an error about the input `name` or, without one, about the whole command."""
    stage = error.stage or Stage.READ
    facts = diagnostics(basis, stage, input_hash, name or error.code, context or Context())
    facts.error_chain = _chain(error, stage)
    described = Failure(
        code=error.code,
        category=error.code.category,
        kind=ERRORS[error.code].kind,
        message=error.message,
        remedy=error.remedy,
        retryable=retry.is_retryable(error.code),
        details=error.details,
        errors=list(error.faults),
        side_files=list(side_files),
        diagnostics=facts,
    )
    if described.retryable:
        described.attempt = max(error.attempt, 1)
        described.max_attempts = retry.max_attempts(error.code, retries)
        described.retry_after = error.retry_after or retry.delay_ms(
            error.code, described.attempt - 1, facts.trace_id, retries
        )
    return described


def _chain(error: KitError, stage: Stage) -> list[Cause]:
    chain = [Cause(stage, error.code.category, None)]
    if isinstance(error.__cause__, KitError):
        return chain + _chain(error.__cause__, error.__cause__.stage or stage)
    return chain + [Cause(stage, fault.code, fault.path) for fault in error.faults[:1]]


def log_lines(outcome: Result | Failure) -> list[LogLine]:
    """The log holds no file names: the trace ID leads to the record that has one."""
    facts = outcome.diagnostics
    context = LogContext(facts.trace_id, facts.context.tool, facts.input_hash)
    logger = f"kit.{facts.stage}"
    if isinstance(outcome, Failure):
        return [LogLine("error", logger, outcome.message, LogCode(outcome.code, outcome.category), context)]
    warnings = [LogLine("warning", logger, w.message, LogCode(w.code, w.category), context) for w in outcome.warnings]
    return [*warnings, LogLine("info", logger, "The document was accepted.", None, context)]


SCHEMAS = {"ingest-output": (Verdict, SummaryLine), "error": ErrorLine, "log": LogLine}
