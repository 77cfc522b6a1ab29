"""Every error and warning, with its kind, retry policy, HTTP status, message and remedy."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal, NamedTuple


class Kind(StrEnum):
    PERMANENT = "permanent"
    VALIDATION = "validation"
    AUTHENTICATION = "authentication"
    AUTHORIZATION = "authorization"
    NOT_FOUND = "not_found"
    CONFLICT = "conflict"
    TRANSIENT = "transient"
    NOT_IMPLEMENTED = "not_implemented"
    CANCELLED = "cancelled"
    UNKNOWN_OUTCOME = "unknown_outcome"
    UNSUPPORTED = "unsupported"
    INTERNAL = "internal"


EXIT_STATUS = {  # In the order in which a batch chooses among its failures.
    Kind.CANCELLED: 12,
    Kind.INTERNAL: 70,
    Kind.UNKNOWN_OUTCOME: 13,
    Kind.TRANSIENT: 10,
    Kind.AUTHENTICATION: 3,
    Kind.AUTHORIZATION: 3,
    Kind.CONFLICT: 5,
    Kind.NOT_FOUND: 4,
    Kind.UNSUPPORTED: 14,
    Kind.NOT_IMPLEMENTED: 11,
    Kind.VALIDATION: 2,
    Kind.PERMANENT: 1,
}
EXIT_FOUND = 20
"""With `--exit-code`: `find` or `scan` found something, `diff` saw a difference, or `quality` a missing element."""
EXIT_INCOMPLETE = 21
"""With `--exit-code`: nothing was found, but the search could not see everything."""

Backoff = Literal["exponential", "linear", "fixed"]


class Code(StrEnum):
    """A member's name, in lower case, is its category."""

    NETWORK_ERROR = "E1001"
    NETWORK_TIMEOUT = "E1002"
    RATE_LIMIT = "E1003"
    SERVICE_UNAVAILABLE = "E1004"
    TRANSIENT_IO = "E1005"
    LOCK_CONTENTION = "E1006"
    SIGNATURE_INVALID = "E2001"
    SIGNATURE_EXPIRED = "E2002"
    KEY_UNKNOWN = "E2003"
    KEY_EXPIRED = "E2004"
    KEY_REVOKED = "E2005"
    ALG_UNSUPPORTED = "E2006"
    HASH_MISMATCH = "E2007"
    SCHEMA_INVALID = "E2008"
    VERSION_UNSUPPORTED = "E2009"
    NO_EVIDENCE = "E2010"
    USAGE_INVALID = "E4001"
    NOT_FOUND = "E4002"
    FORMAT_UNKNOWN = "E4003"
    LIMIT_EXCEEDED = "E4004"
    STORAGE_FAILED = "E4005"
    STATE_CONFLICT = "E4006"
    CREDENTIALS_INVALID = "E4007"
    ACCESS_DENIED = "E4008"
    NOT_IMPLEMENTED = "E4009"
    DATE_REQUIRED = "E4010"
    CANCELLED = "E4011"
    OUTCOME_UNKNOWN = "E4012"
    REMOTE_REFUSED = "E4013"
    INTERNAL_UNEXPECTED = "E4999"
    PROVENANCE_UNKNOWN = "W3001"
    DEGRADED_CONFIDENCE = "W3002"
    STALE_DATA = "W3003"
    PARTIAL_MAPPING = "W3004"
    DEPRECATED_FORMAT = "W3005"
    REQUIREMENT_UNMET = "W3006"

    @property
    def category(self) -> str:
        return self.name.lower()


class ErrorEntry(NamedTuple):
    kind: Kind
    http_status: int | None
    message: str
    remedy: str
    retries: int = 0
    backoff: Backoff | None = None


class WarningEntry(NamedTuple):
    message: str
    remedy: str
    as_error: Code
    """The error that it becomes when the policy lists it under `warningsAsErrors`."""


# fmt: off
ERRORS = {
    Code.NETWORK_ERROR: ErrorEntry(
        Kind.TRANSIENT, 503, "The connection to the target failed.",
        "Check the address and that the target is running, then run the command again.", 3, "exponential"),
    Code.NETWORK_TIMEOUT: ErrorEntry(
        Kind.TRANSIENT, 503, "The target did not answer in time.",
        "Run the command again when the target is less busy.", 3, "exponential"),
    Code.RATE_LIMIT: ErrorEntry(
        Kind.TRANSIENT, 429, "Too many requests were made with this token.",
        "Wait, then send the request again.", 5, "linear"),
    Code.SERVICE_UNAVAILABLE: ErrorEntry(
        Kind.TRANSIENT, 503, "The service is overloaded or shutting down, and did not process the request.",
        "Wait, then send the request again.", 3, "exponential"),
    Code.TRANSIENT_IO: ErrorEntry(
        Kind.TRANSIENT, 503, "A file could not be read, for a reason that may pass.",
        "Check that the media is seated and mounted, then run the command again.", 2, "fixed"),
    Code.LOCK_CONTENTION: ErrorEntry(
        Kind.TRANSIENT, 503, "Another process holds the store's lock.",
        "Let the other process finish, then run the command again.", 3, "exponential"),
    Code.SIGNATURE_INVALID: ErrorEntry(
        Kind.AUTHENTICATION, 400, "The signature does not match the content: one of them changed after signing.",
        "Do not use this document. Get it and its signature from the supplier again, and copy them byte for byte."),
    Code.SIGNATURE_EXPIRED: ErrorEntry(
        Kind.AUTHENTICATION, 400, "The signature has expired.",
        "Ask the supplier to sign the document again."),
    Code.KEY_UNKNOWN: ErrorEntry(
        Kind.AUTHENTICATION, 400, "The signer is not in the trust root.",
        "Get the supplier's key by a separate channel and add it with `ingest-kit trust add`. "
        "If it is there already, get a new copy of the document."),
    Code.KEY_EXPIRED: ErrorEntry(
        Kind.AUTHENTICATION, 400, "The signing key has expired.",
        "Ask the supplier to sign with a current key, and add that key with `ingest-kit trust add`."),
    Code.KEY_REVOKED: ErrorEntry(
        Kind.AUTHENTICATION, 400, "The signing key is revoked.",
        "Do not use this document. Ask the supplier for one that is signed with a current key."),
    Code.ALG_UNSUPPORTED: ErrorEntry(
        Kind.AUTHENTICATION, 400, "The key or the signature uses a weak or unsupported algorithm.",
        "Ask the supplier to sign with ECDSA, Ed25519 or RSA of 2048 bits or more, and SHA-256 or better."),
    Code.HASH_MISMATCH: ErrorEntry(
        Kind.AUTHENTICATION, 400, "A document, the kit or the trust root does not have the hash that it should.",
        "Do not use this copy. Copy it again from its source, and report it if the mismatch stays."),
    Code.SCHEMA_INVALID: ErrorEntry(
        Kind.VALIDATION, 400, "The document's structure is broken.",
        "Send the listed faults to the document's producer and ask for a corrected one."),
    Code.VERSION_UNSUPPORTED: ErrorEntry(
        Kind.UNSUPPORTED, 400, "The version of the format or of the producing tool is not supported.",
        "Ask the producer for one of the supported versions."),
    Code.NO_EVIDENCE: ErrorEntry(
        Kind.PERMANENT, 400, "The document has less evidence than the policy requires.",
        "Ask the supplier for a signed document, or take one of the listed fallback options."),
    Code.USAGE_INVALID: ErrorEntry(
        Kind.VALIDATION, 400, "An option, an argument or the policy file is not valid.",
        "Correct it and run the command again. `--help` lists the options."),
    Code.NOT_FOUND: ErrorEntry(
        Kind.NOT_FOUND, 404, "A file, folder or document that was named is not there.",
        "Check the name, that the media is mounted, and that the transfer was complete."),
    Code.FORMAT_UNKNOWN: ErrorEntry(
        Kind.VALIDATION, 400, "The file is no SBOM or scan report in a known format.",
        "Ask the producer for CycloneDX or SPDX, or leave the file out with `--exclude`."),
    Code.LIMIT_EXCEEDED: ErrorEntry(
        Kind.VALIDATION, 413, "The input is past a limit on size, nesting or count.",
        "If the input is genuine, raise the named limit under `limits` in the policy file."),
    Code.STORAGE_FAILED: ErrorEntry(
        Kind.PERMANENT, 507, "The store or an output file is full, read-only or damaged.",
        "Free some space or choose another place. Run `ingest-kit store check` if a store may be damaged."),
    Code.STATE_CONFLICT: ErrorEntry(
        Kind.CONFLICT, 409, "The trust root is not the store's or is older, or the store is newer than this kit.",
        "Name the site's newest trust root with `--trust-root`, and use the newest kit."),
    Code.CREDENTIALS_INVALID: ErrorEntry(
        Kind.AUTHENTICATION, 401, "The token, root key or passphrase is missing or was not accepted.",
        "Check that you gave the right one."),
    Code.ACCESS_DENIED: ErrorEntry(
        Kind.AUTHORIZATION, 403, "A file's permissions, a token's scope or a signer's scope do not allow this.",
        "Ask whoever manages that permission or scope to widen it."),
    Code.NOT_IMPLEMENTED: ErrorEntry(
        Kind.NOT_IMPLEMENTED, 501, "This kit recognises the format or signature scheme, but does not read it.",
        "Ask the producer for a supported one, or try a newer kit."),
    Code.DATE_REQUIRED: ErrorEntry(
        Kind.VALIDATION, 400, "The outcome depends on the date: something has expired since, or lies in the future.",
        "Say which date to judge by, with `--as-of today` or `--as-of YYYY-MM-DD`."),
    Code.CANCELLED: ErrorEntry(
        Kind.CANCELLED, None, "The command was interrupted.",
        "Run it again. What it had reported as done is kept."),
    Code.OUTCOME_UNKNOWN: ErrorEntry(
        Kind.UNKNOWN_OUTCOME, None, "The work may or may not have landed.",
        "Look at the target before you repeat it."),
    Code.REMOTE_REFUSED: ErrorEntry(
        Kind.PERMANENT, None, "The target refused the request.",
        "Read the target's log for the reason. Sending the same request again will not help."),
    Code.INTERNAL_UNEXPECTED: ErrorEntry(
        Kind.INTERNAL, 500, "The kit met a fault of its own.",
        "Run `ingest` again with `--bundle FILE.zip`, and send the bundle to support."),
}

WARNINGS = {
    Code.PROVENANCE_UNKNOWN: WarningEntry(
        "No trusted signature says where the document came from.",
        "Ask the supplier to sign it. `--require-signature` rejects such documents.", Code.NO_EVIDENCE),
    Code.DEGRADED_CONFIDENCE: WarningEntry(
        "The document lists or identifies too little to rely on.",
        "Do not take a package's absence from it as evidence. Ask for a complete one.", Code.NO_EVIDENCE),
    Code.STALE_DATA: WarningEntry(
        "The document is older than the policy allows.",
        "Ask the supplier for a current one.", Code.NO_EVIDENCE),
    Code.PARTIAL_MAPPING: WarningEntry(
        "Some stated values could not be used.",
        "`ingest-kit show ID` lists them as they were stated. Report them to the producer.", Code.SCHEMA_INVALID),
    Code.DEPRECATED_FORMAT: WarningEntry(
        "The format version is superseded.",
        "Ask the producer for a current version, which can state more.", Code.VERSION_UNSUPPORTED),
    Code.REQUIREMENT_UNMET: WarningEntry(
        "The document does not meet the policy's rules on licences and minimum elements.",
        "Ask the supplier to state what is missing, or to replace the listed packages.", Code.NO_EVIDENCE),
}
# fmt: on


def exit_status(failures: Iterable[Code]) -> int:
    """The status of a command that met these failures: 0 if there were none."""
    kinds = {ERRORS[code].kind for code in failures}
    return next((status for kind, status in EXIT_STATUS.items() if kind in kinds), 0)
