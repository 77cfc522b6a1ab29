"""Syft JSON of every schema version. Where a field changed its shape, both shapes are accepted everywhere."""

from typing import Any

from msgspec import Raw, Struct, field

from kit.formats.builder import RecordBuilder, consumed
from kit.formats.ecosystems import operating_system
from kit.formats.versions import Versions
from kit.model import licenses
from kit.model import record as model
from kit.parsing import jsonio
from kit.parsing.wire import Essential

ADAPTER_VERSION = "1"
VERSIONS = Versions(oldest=(1, 0), current=(16, 0), newest=(16, 1))


class _Wire(Struct, rename="camel", gc=False):
    pass


class License(_Wire):
    value: str = ""
    spdx_expression: str | None = None


class Cpe(_Wire):
    cpe: str | None = None
    """Absent where an early Grype wrote the parts instead."""


class Digest(_Wire):
    algorithm: str
    value: str


class PackageMetadata(_Wire):
    """Each package type has its own, so these are taken where they fit and never faulted."""

    digest: Raw = field(default_factory=Raw)
    maintainer: Any = None
    vendor: Any = None


class Artifact(_Wire):
    name: str
    id: str | None = None
    version: str | None = None
    type: str | None = None
    purl: str | None = None
    cpes: tuple[str | Cpe, ...] | None = None
    licenses: tuple[str | License, ...] | None = None
    metadata: PackageMetadata | None = None


class Relationship(_Wire):
    parent: str = ""
    child: str = ""
    type: str = ""


class SourceMetadata(_Wire):
    user_input: str | None = None
    path: str | None = None
    manifest_digest: str | None = None


class Source(_Wire):
    id: str | None = None
    name: str | None = None
    version: str | None = None
    supplier: str | None = None
    type: str | None = None
    target: str | SourceMetadata | None = None
    metadata: SourceMetadata | None = None


class Descriptor(_Wire):
    name: str | None = None
    version: str | None = None


class Distro(_Wire):
    id: str | None = None
    name: str | None = None
    version_id: str | None = field(default=None, name="versionID")
    version: str | None = None


class Schema(_Wire):
    version: str | float


class Sbom(_Wire):
    """The parts of a Syft document that we read."""

    artifacts: list[Artifact] | None
    schema: Schema
    artifact_relationships: Essential[list[Relationship] | None] = None
    source: Source | None = None
    distro: Distro | None = None
    descriptor: Descriptor | None = None


SCHEMAS = {"input-syft": Sbom}


def validate(out: RecordBuilder) -> Sbom:
    out.may_hold_secrets = True
    schema = jsonio.peek(out.document.members.get("schema"), jsonio.Members) or {}
    out.spec_version = jsonio.peek(schema.get("version"))
    if out.spec_version != "":  # Tools that use Syft as a library leave it empty.
        VERSIONS.check_member(schema.get("version"), "/schema/version", out)
    return out.decode(Sbom)


def normalize(sbom: Sbom, out: RecordBuilder) -> None:
    describe_scan(sbom.descriptor, sbom.source, sbom.distro, out)
    out.components += [package(entry, f"/artifacts/{index}", out) for index, entry in consumed(sbom.artifacts)]
    packages = out.by_ref()
    for index, entry in enumerate(sbom.artifact_relationships or ()):
        if entry.type == "dependency-of":  # The parent is the dependency.
            out.depends(entry.child, (entry.parent,))
            for ref, member in (entry.parent, "parent"), (entry.child, "child"):
                if ref not in packages:
                    out.unmapped(f"/artifactRelationships/{index}/{member}", "ref_dangling", ref)


def describe_scan(
    descriptor: Descriptor | None, source: Source | None, distro: Distro | None, out: RecordBuilder
) -> None:
    """Map the members that Syft and Grype share."""
    if descriptor and descriptor.name:
        out.tool = model.Tool(descriptor.name, descriptor.version or None)
    out.subject = _subject(source or Source(), out)
    if distro and (name := distro.id or distro.name):
        out.extra_components.append(operating_system(name, distro.version_id or distro.version))


def _subject(source: Source, out: RecordBuilder) -> model.Component | None:
    stated = source.metadata or source.target
    details = stated if isinstance(stated, SourceMetadata) else SourceMetadata(path=stated)
    name = source.name or details.user_input or details.path
    if not name:
        return None
    algorithm, _, digest = (details.manifest_digest or "").partition(":")
    return model.Component(
        hashes=out.hashes([(algorithm, digest)], "/source"),
        name=name,
        purl=None,
        ref=source.id,
        supplier=source.supplier or None,
        type=source.type,
        version=source.version or None,
    )


def package(entry: Artifact, at: str, out: RecordBuilder) -> model.Component:
    metadata = entry.metadata or PackageMetadata()
    digests = jsonio.peek(metadata.digest, list[Digest]) if metadata.digest else None
    return model.Component(
        cpes=tuple(sorted({cpe if isinstance(cpe, str) else cpe.cpe or "" for cpe in entry.cpes or ()} - {""})),
        hashes=out.hashes([(d.algorithm, d.value) for d in digests], at, "/metadata/digest") if digests else (),
        licenses=_licenses(entry.licenses) if entry.licenses else (),
        name=entry.name,
        purl=out.purl(entry.purl, at, "/purl"),
        ref=entry.id,
        supplier=next((p for p in (metadata.vendor, metadata.maintainer) if p and isinstance(p, str)), None),
        type=entry.type,
        version=entry.version or out.number_at(at, "/version"),
    )


def _licenses(stated: tuple[str | License, ...]) -> tuple[str, ...]:
    """Syft copies what a package says, so text that is no expression is a name, and no fault."""
    return licenses.all_terms(
        entry if isinstance(entry, str) else entry.spdx_expression or entry.value for entry in stated
    )
