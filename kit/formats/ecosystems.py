"""What follows from the parts that a scanner states of a package: its purl, its source and its file's name."""

import re

from kit.model import purl
from kit.model.record import Component, SourcePackage

_NAMES_BY_TYPE = {  # As Trivy, Grype, OSV and Clair call each ecosystem, in lower case.
    "cargo": "cargo crates.io rust-crate rust-binary rustbinary",
    "cocoapods": "cocoapods pod",
    "composer": "composer composer-vendor packagist php-composer",
    "conan": "conan conancenter",
    "conda": "conda conda-environment conda-pkg",
    "cran": "cran r-package",
    "gem": "bundler gem gemspec ruby rubygems",
    "golang": "go go-module gobinary gomod",
    "hackage": "hackage",
    "hex": "hex",
    "maven": "gradle jar java-archive maven pom sbt",
    "npm": "bun node-pkg nodejs npm pnpm yarn",
    "nuget": "dotnet dotnet-core nuget packages-props",
    "pub": "dart-pub pub",
    "pypi": "pip pipenv poetry pypi python python-pkg uv",
    "swift": "swift swifturl",
    "apk": "alpine apk chainguard minimos wolfi",
    "deb": "deb debian ubuntu",
    "rpm": "alma almalinux amazon amzn azurelinux cbl-mariner centos fedora mageia ol openeuler opensuse opensuse-leap "
    "opensuse-tumbleweed oracle photon redhat rhel rocky rpm sles suse",
}
_TYPES = {name: type_ for type_, names in _NAMES_BY_TYPE.items() for name in names.split()}
_SPELLINGS = {"red hat": "redhat", "rhel": "redhat", "rocky linux": "rocky", "photon os": "photon"}
LONGEST_NAME = 64
"""Of an ecosystem or a distribution, which is repeated for each of its packages."""
_SYSTEM_TYPES = ("apk", "deb", "rpm")
_ARCHIVES = (".jar", ".war", ".ear", ".par", ".sar", ".nar", ".kar", ".aar", ".jpi", ".hpi", ".lpkg", ".whl", ".egg")


def with_derived_purl(
    package: Component, ecosystem: str | None, distro: str | None = None, arch: str = ""
) -> Component:
    """Give a package that has no purl one, if its ecosystem is known. `ecosystem` may name a distribution."""
    ecosystem = _plain(ecosystem)
    type_ = _TYPES.get(ecosystem)
    if package.purl or not type_ or len(package.name) + len(package.version or "") + len(arch) > purl.LONGEST:
        return package
    namespace, name, version, qualifiers = "", package.name, package.version, {}
    if type_ in _SYSTEM_TYPES:
        namespace, qualifiers = _plain(distro) if ecosystem == type_ else ecosystem, {"arch": arch}
        if type_ == "rpm" and version and ":" in version:
            qualifiers["epoch"], _, version = version.partition(":")
    else:
        namespace, _, name = name.rpartition(":" if type_ == "maven" else "/")
    if type_ == "golang" and namespace and version and version[0].isdigit():
        version = f"v{version}"
    if name and (namespace or type_ != "maven"):  # Without its group, a Maven name identifies nothing.
        package.purl = purl.canonical(str(purl.build(type_, namespace, name, version, qualifiers)))
        package.purl_derived = package.purl is not None
    return package


def _plain(ecosystem: str | None) -> str:
    """`Debian:12` is `debian`."""
    name = (ecosystem or "")[:LONGEST_NAME].partition(":")[0].strip().lower()
    return _SPELLINGS.get(name, name)


def source_package(
    name: str | None, version: str | None, own_version: str | None, is_rpm: bool
) -> SourcePackage | None:
    """A source's version is stated only where it differs, and an RPM's without the epoch that the two share."""
    if not version or (is_rpm and own_version and own_version.partition(":")[2] == version):
        version = own_version
    return SourcePackage(name, version) if name else None


def archive_names(path: str | None) -> tuple[str, ...]:
    """The file name of an archive, which may lie inside others."""
    return (re.split(r"[/\\:]", path[-256:])[-1],) if path and path.lower().endswith(_ARCHIVES) else ()


def operating_system(name: str, version: str | None) -> Component:
    return Component(name=name, purl=None, type="operating-system", version=version or None)
