"""Syft JSON of every schema version. Where a field changed its shape, both shapes are accepted everywhere."""

from itertools import islice
from typing import Any

from msgspec import Raw, Struct, field

from kit.errors.catalogue import Code
from kit.errors.exception import Fault, FaultCode, KitError
from kit.formats.builder import RecordBuilder, pieces
from kit.formats.ecosystems import archive_names, operating_system, source_package
from kit.formats.images import name_image
from kit.formats.versions import Versions
from kit.model import licenses
from kit.model import record as model
from kit.parsing import jsonio
from kit.parsing.wire import Essential

ADAPTER_VERSION = "1"
VERSIONS = Versions(oldest=(1, 0), current=(16, 0), newest=(16, 1))
_FROM_SOURCE = frozenset({"alpm", "apk", "deb", "dpkg", "rpm"})
"""The types whose `source` is a package. For others it is a registry or a repository."""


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
    source: Any = None
    source_version: Any = None
    source_rpm: Any = None
    modularity_label: Any = None
    origin_package: Any = None
    basepackage: Any = None
    virtual_path: Any = None
    # Early versions of Grype began these with a capital.
    early_source: Any = field(default=None, name="Source")
    early_source_rpm: Any = field(default=None, name="SourceRpm")
    early_origin_package: Any = field(default=None, name="OriginPackage")
    early_virtual_path: Any = field(default=None, name="VirtualPath")


class Upstream(_Wire):
    name: str = ""
    version: str | None = None


class Artifact(_Wire):
    name: str = ""
    id: str | None = None
    version: str | None = None
    type: str | None = None
    purl: str | None = None
    cpes: tuple[str | Cpe, ...] | None = None
    licenses: tuple[str | License, ...] | None = None
    metadata: PackageMetadata | None = None
    upstreams: tuple[Upstream, ...] | None = None
    """Only Grype states them."""


class Relationship(_Wire):
    parent: str = ""
    child: str = ""
    type: str = ""


class SourceMetadata(_Wire):
    user_input: str | None = None
    path: str | None = None
    manifest_digest: str | None = None
    image_id: str | None = field(default=None, name="imageID")
    repo_digests: tuple[str, ...] | None = None
    tags: tuple[str, ...] | None = None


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
    version_codename: str | None = None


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
    sbom = out.decode(Sbom)
    if sbom.artifacts and not any(entry.name for entry in sbom.artifacts):
        paths = (f"{out.document.at}/artifacts/{index}/name" for index in range(len(sbom.artifacts)))
        faults = [
            Fault(path, FaultCode.REQUIRED_MISSING, "No package has a name.")
            for path in islice(paths, out.limits.max_faults)
        ]
        raise KitError(Code.SCHEMA_INVALID, faults=faults)
    return sbom


def normalize(sbom: Sbom, out: RecordBuilder) -> None:
    describe_scan(sbom.descriptor, sbom.source, sbom.distro, out)
    for entries, at in pieces(sbom.artifacts, "/artifacts"):
        out.components += [package(entry, at(index), out) for index, entry in enumerate(entries)]
    packages, relationships = out.by_ref(), sbom.artifact_relationships or ()
    # The source contains every package. Saying so of a dependency would cut its path short.
    needed = {entry.parent for entry in relationships if entry.type == "dependency-of"}
    source = out.subject.ref if out.subject else None
    for index, entry in enumerate(relationships):
        if entry.type == "dependency-of":  # The parent is the dependency.
            out.edges[entry.child].append(entry.parent)
            for ref, member in (entry.parent, "parent"), (entry.child, "child"):
                if ref not in packages:
                    out.unmapped(f"/artifactRelationships/{index}/{member}", "ref_dangling", ref)
        elif entry.type == "contains" and entry.child in packages:  # Most are files.
            is_implied = entry.parent == source and entry.child in needed
            if entry.parent in packages and not is_implied:
                out.relates(entry.parent, "contains", (entry.child,))


def describe_scan(
    descriptor: Descriptor | None, source: Source | None, distro: Distro | None, out: RecordBuilder
) -> None:
    """Map the members that Syft and Grype share."""
    if descriptor and descriptor.name:
        out.tool = model.Tool(descriptor.name, descriptor.version or None)
    out.subject = _subject(source or Source(), out)
    if distro and (name := distro.id or distro.name):
        out.extra_components.append(
            operating_system(name, distro.version_id or distro.version or distro.version_codename)
        )


def _subject(source: Source, out: RecordBuilder) -> model.Component | None:
    stated = source.metadata or source.target
    details = stated if isinstance(stated, SourceMetadata) else SourceMetadata(path=stated)
    name = source.name or details.user_input or details.path
    if not name:
        return None
    subject = model.Component(
        name=name,
        purl=None,
        ref=source.id,
        supplier=source.supplier or None,
        type=source.type,
        version=source.version or None,
    )
    references = details.user_input, *(details.tags or ()), *(details.repo_digests or ())
    name_image(subject, references, (details.manifest_digest, details.image_id), "/source", out)
    return subject


def package(entry: Artifact, at: str, out: RecordBuilder) -> model.Component:
    metadata = entry.metadata or PackageMetadata()
    digests = jsonio.peek(metadata.digest, list[Digest]) if metadata.digest else None
    purl, version = out.purl(entry.purl, at, "/purl"), entry.version or out.number_at(at, "/version")
    path = metadata.virtual_path or metadata.early_virtual_path
    return model.Component(
        cpes=tuple(sorted({cpe if isinstance(cpe, str) else cpe.cpe or "" for cpe in entry.cpes or ()} - {""})),
        hashes=out.hashes([(d.algorithm, d.value) for d in digests], at, "/metadata/digest") if digests else (),
        licenses=_licenses(entry.licenses) if entry.licenses else (),
        module=module if isinstance(module := metadata.modularity_label or None, str) else None,
        name=entry.name or out.name_missing(purl, f"{at}/name"),
        other_names=archive_names(path) if isinstance(path, str) else (),
        purl=purl,
        ref=entry.id,
        source=_source(entry, metadata, version) if entry.type in _FROM_SOURCE else None,
        supplier=next((p for p in (metadata.vendor, metadata.maintainer) if p and isinstance(p, str)), None),
        type=entry.type,
        version=version,
    )


def _source(entry: Artifact, metadata: PackageMetadata, version: str | None) -> model.SourcePackage | None:
    name = metadata.source or metadata.origin_package or metadata.basepackage
    name, stated = name or metadata.early_source or metadata.early_origin_package, metadata.source_version
    file = metadata.source_rpm or metadata.early_source_rpm
    if entry.upstreams:
        name, stated = entry.upstreams[0].name, entry.upstreams[0].version
    elif isinstance(file, str) and len(parts := file.removesuffix(".rpm").rpartition(".")[0].rsplit("-", 2)) == 3:
        name, stated = parts[0], f"{parts[1]}-{parts[2]}"
    if not isinstance(stated, str | None):
        stated = None
    if stated and not name:  # dpkg leaves out a source's name that is the package's own.
        name = entry.name
    return source_package(name, stated, version, entry.type == "rpm") if isinstance(name, str) else None


def _licenses(stated: tuple[str | License, ...]) -> tuple[str, ...]:
    """Syft copies what a package says, so text that is no expression is a name, and no fault."""
    return licenses.all_terms(
        entry if isinstance(entry, str) else entry.spdx_expression or entry.value for entry in stated
    )
