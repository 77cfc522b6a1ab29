"""Syft JSON of every schema version. Where a field changed its shape, both shapes are accepted everywhere."""

from typing import Any

from msgspec import Raw, Struct, field

from kit import jsonio, model
from kit.formats.builder import RecordBuilder
from kit.formats.versions import Versions
from kit.wire import Essential

ADAPTER_VERSION = "1"
VERSIONS = Versions(oldest=(1, 0), current=(16, 0), newest=(16, 1))


class _Wire(Struct, rename="camel", gc=False):
    pass


class License(_Wire):
    value: str = ""
    spdx_expression: str | None = None


class Cpe(_Wire):
    cpe: str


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
    cpes: tuple[str | Cpe, ...] = ()
    licenses: tuple[str | License, ...] = ()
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


class Sbom(_Wire):
    """The parts of a Syft document that we read."""

    artifacts: list[Artifact] | None
    artifact_relationships: Essential[list[Relationship] | None] = None
    source: Source | None = None
    descriptor: Descriptor | None = None


SCHEMAS = {"input-syft": Sbom}


def validate(out: RecordBuilder) -> Sbom:
    out.spec_version = jsonio.peek_at(out.document.members, "schema", "version")
    if out.spec_version:
        VERSIONS.check(out.spec_version, "/schema/version", out)
    return out.decode(Sbom)


def normalize(sbom: Sbom, out: RecordBuilder) -> None:
    if sbom.descriptor and sbom.descriptor.name:
        out.tool = model.Tool(sbom.descriptor.name, sbom.descriptor.version or None)
    out.subject = _subject(sbom.source or Source(), out)
    out.components += [_package(entry, f"/artifacts/{i}", out) for i, entry in enumerate(sbom.artifacts or ())]
    packages = out.by_ref()
    for index, entry in enumerate(sbom.artifact_relationships or ()):
        if entry.type == "dependency-of":  # The parent is the dependency.
            out.depends(entry.child, (entry.parent,))
            for ref, member in (entry.parent, "parent"), (entry.child, "child"):
                if ref not in packages:
                    out.unmapped(f"/artifactRelationships/{index}/{member}", "ref_dangling", ref)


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


def _package(entry: Artifact, at: str, out: RecordBuilder) -> model.Component:
    metadata = entry.metadata or PackageMetadata()
    digests = jsonio.peek(metadata.digest, list[Digest]) if metadata.digest else None
    licenses = {name if isinstance(name, str) else name.spdx_expression or name.value for name in entry.licenses}
    return model.Component(
        cpes=tuple(sorted({cpe if isinstance(cpe, str) else cpe.cpe for cpe in entry.cpes})),
        hashes=out.hashes([(d.algorithm, d.value) for d in digests], at, "/metadata/digest") if digests else (),
        licenses=tuple(sorted(licenses - {""})),
        name=entry.name,
        purl=out.purl(entry.purl, at, "/purl"),
        ref=entry.id,
        supplier=next((p for p in (metadata.vendor, metadata.maintainer) if p and isinstance(p, str)), None),
        type=entry.type,
        version=entry.version or None,
    )
