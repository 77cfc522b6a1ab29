"""The site's policy: what a YAML file and the command's flags can ask for."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from kit.errors.retries import Retries
from kit.hashing import b3
from kit.parsing import jsonio
from kit.parsing.limits import Count, Limits

Natural = Annotated[int, Meta(ge=0)]
Version = Annotated[str, Meta(pattern=r"^v?\d")] | Natural
Heading = Annotated[str, Meta(pattern=r"[^\W_]", max_length=100)]
WarningCode = Literal["W3001", "W3002", "W3003", "W3004", "W3005", "W3006"]
Standard = Literal["ntia-2021", "cisa-2025"]
Element = Literal[
    "supplier", "name", "version", "identifier", "dependencies", "author", "timestamp",
    "hash", "license", "tool", "generationContext",
]  # fmt: skip
Requirement = Literal["ntia", "cisa", Standard, Element]
LicenseName = Annotated[str, Meta(pattern=r"\S", max_length=300)]


class _Section(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    pass


class Signatures(_Section, frozen=True):
    required: bool = False
    threshold: Count = 1
    allow_untrusted: bool = False
    allow_unsigned: tuple[str, ...] = ()
    """Globs of input paths that need no signature, even where others do."""


class Freshness(_Section, frozen=True):
    max_age_days: Natural | None = None


class AcceptedTool(_Section, frozen=True):
    name: str
    min_version: Version | None = None
    max_version: Version | None = None


class Licenses(_Section, frozen=True):
    deny: tuple[LicenseName, ...] = ()
    allow: tuple[LicenseName, ...] = ()
    """If it names any, all others are a breach."""


class Bundle(_Section, frozen=True):
    deny_words: tuple[Annotated[str, Meta(min_length=1)], ...] = ()


class ListColumns(_Section, frozen=True):
    """Further headings of a component list's columns. They come before the usual ones."""

    name: tuple[Heading, ...] = ()
    version: tuple[Heading, ...] = ()
    supplier: tuple[Heading, ...] = ()
    license: tuple[Heading, ...] = ()
    purl: tuple[Heading, ...] = ()
    cpe: tuple[Heading, ...] = ()


class Policy(_Section, frozen=True):
    """A policy file. Every key is optional."""

    signatures: Signatures = Signatures()
    freshness: Freshness = Freshness()
    accepted_tools: tuple[AcceptedTool, ...] = ()
    licenses: Licenses = Licenses()
    minimum_elements: Requirement | tuple[Requirement, ...] = ()
    warnings_as_errors: tuple[WarningCode, ...] = ()
    strict: bool = False
    list_columns: ListColumns = ListColumns()
    retries: Retries = Retries()
    limits: Limits = Limits()
    bundle: Bundle = Bundle()

    @property
    def requirements(self) -> tuple[Requirement, ...]:
        """The standards and elements of `minimumElements`."""
        return (self.minimum_elements,) if isinstance(self.minimum_elements, str) else self.minimum_elements

    def with_flags(self, *, require_signature: bool, allow_untrusted: bool, strict: bool) -> "Policy":
        signatures = replace(
            self.signatures,
            required=self.signatures.required or require_signature,
            allow_untrusted=self.signatures.allow_untrusted or allow_untrusted,
        )
        return replace(self, signatures=signatures, strict=self.strict or strict)

    def hash(self) -> str:
        return b3(jsonio.encode(self))


SCHEMAS = {"policy": Policy}
