"""Every file and field that a bundle can hold."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from kit.errors.catalogue import Code
from kit.errors.exception import Fault, Stage
from kit.hashing import Hash, TraceId
from kit.model.policy import Policy
from kit.model.verdict import Basis, Diagnostics, Summary
from kit.trust.root import Outline

FORMAT = 1
SUMMARY, MANIFEST, RUN, CAUSES, CASES, LOG = (
    "summary.md",
    "manifest.json",
    "run.json",
    "causes.json",
    "cases.jsonl",
    "log.jsonl",
)
REPRODUCERS, INPUTS = "reproducers/", "inputs/"
FileName = Annotated[
    str,
    Meta(pattern=r"^([a-z]+\.(md|jsonl?)|reproducers/[0-9]+\.(json|xml|yaml|spdx|txt|hex)|inputs/[0-9a-f]{64})$"),
]
Absence = Literal["whole_run", "unread", "signature", "policy", "not_found", "too_many"]


class _Part(Struct, rename="camel", omit_defaults=True, forbid_unknown_fields=True):
    pass


class ManifestEntry(_Part):
    name: FileName
    size: int
    hash: Hash


class Manifest(_Part):
    """Every other file of a support bundle."""

    format: int
    files: list[ManifestEntry]


class Includes(_Part):
    """What the operator chose to add."""

    names: bool
    inputs: bool


class Environment(_Part):
    platform: str
    python: str
    libraries: dict[str, str]


class RunFacts(_Part):
    """What a support bundle is about, and all that the verdicts depended on."""

    includes: Includes
    extent: Literal["whole", "unfinished", "chosen"]
    basis: Basis
    environment: Environment
    totals: Summary
    policy: Policy | None
    trust_root: Outline | None


class Location(_Part):
    path: str | None = None
    line: int | None = None
    column: int | None = None


class Reproducer(_Part):
    file: FileName
    judged_as: str
    """The name to give it: a file's ending decides how some failures are worded."""
    place: Location


class Cause(_Part, kw_only=True):
    """What a group of failures or warnings has in common."""

    number: int
    code: Code
    stage: Stage
    message: str
    format: str | None = None
    problem: str | None = None
    explanation: str | None = None
    pattern: str | None = None
    details: dict[str, Any]
    count: int
    example: TraceId
    reproducer: Reproducer | None = None
    no_reproducer: Absence | None = None


class IncludedFile(_Part):
    name: str
    file: FileName


class Case(_Part, kw_only=True):
    """One document's failure or warning, or the failure of the whole run."""

    cause: int
    code: Code
    place: Location
    details: dict[str, Any]
    errors: list[Fault] = []
    error_count: int = 0
    side_file_kinds: list[str] = []
    diagnostics: Diagnostics
    names: list[str] = []
    """With `--include-names`: the document's, then its side files'."""
    inputs: list[IncludedFile] = []
    """With `--include-inputs`: the document, then its side files."""
    signed_in_bulk: bool = False
    """The side files belong to the archive that it came in."""


SCHEMAS = {"bundle-manifest": Manifest, "bundle-run": RunFacts, "bundle-causes": list[Cause], "bundle-case": Case}
