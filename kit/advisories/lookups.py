"""What to look up for a package, or why it cannot be checked."""

import re
from typing import NamedTuple

from kit.advisories import ecosystems
from kit.advisories.values import Doubt, Key, Provider, Scope, Unchecked
from kit.model import purl
from kit.model.distributions import PACKAGE_TYPES, SYSTEM_PURLS, distribution_of
from kit.model.names import source_of
from kit.model.purl import Purl
from kit.model.record import Component
from kit.model.versions import as_precise_as, compare, has_epoch, is_version, plain, with_epoch, without_epoch

_REBUILD = re.compile(r"\+b[0-9]+\Z")
_VENDOR_BUILD = re.compile(r"[.-](?:redhat|jbossorg|atlassian)-[0-9]+\Z")
_GEM_PLATFORM = re.compile(r"-(?:java|jruby|universal|x86|x64|i[3-6]86|arm|aarch64|powerpc|ppc|s390|mswin|mingw).*")
_SIGNED_KERNEL = re.compile(r"linux-signed(?:-(?:amd64|arm64|i386)|(-.+))?")
"""The source of a kernel image only adds a signature. Records name that of the kernel."""
_SPLIT_OFF = re.compile(r"lib.*[0-9][a-z]?|.*-(?:dev|libs?|common|bin|data|utils|base|minimal|runtime)")
"""Names that a source package hardly has."""
_PLAIN = re.compile(r"pkg:(?:(maven)/[\w.-]+/\w|(?!maven/)([a-z]+)/[\w%])")
_PLAIN_SCOPES = {type_: Scope(name) for type_, name in ecosystems.LANGUAGES.items() if type_ != "github"}


class Lookup(NamedTuple):
    key: Key
    order: str
    version: str
    """Empty if none is stated."""
    doubt: Doubt | None = None
    """Of every match under this key."""
    release: str = ""
    """In full, such as 9.2."""
    stream: str = ""
    guesses_source: bool = False
    """Records name source packages, and none is stated."""

    @property
    def looks_binary(self) -> bool:
        return self.guesses_source and bool(_SPLIT_OFF.fullmatch(self.key.name))


class Plan(NamedTuple):
    lookups: list[Lookup]
    needs: Scope | None = None
    unchecked: Unchecked | None = None


def plan(package: Component) -> Plan:
    """By its purl and further purls, and with a doubt by those of its ancestors."""
    stated = purl.parse(package.purl or "")
    own = [_plan(package, each) for each in (stated, *map(purl.parse, package.other_purls)) if each]
    main = next((each for each in own if each.needs), own[0] if own else Plan([], None, Unchecked.NO_PURL))
    lookups = [lookup for each in own for lookup in each.lookups]
    if stated:
        lookups += _at_own_version(package, stated, own[0].lookups)
    for ancestor in filter(None, map(purl.parse, package.ancestors)):
        found = _plan(Component(name=ancestor.name, purl=str(ancestor), version=None), ancestor)
        lookups += [lookup._replace(doubt=Doubt.ANCESTOR) for lookup in found.lookups]
    return Plan(list(dict.fromkeys(lookups)), main.needs, main.unchecked)


def _at_own_version(package: Component, stated: Purl, lookups: list[Lookup]) -> list[Lookup]:
    """Where the package's version contradicts its purl's, either may be the true one."""
    # Red Hat's own documents write the epoch before a hyphen.
    if not lookups or f"-{package.version}".endswith(f"-{stated.version}"):
        return []
    in_purl, own = _version(package, stated), _version(package, stated._replace(version=None))
    order = lookups[0].order
    if in_purl == own or not compare(order, as_precise_as(order, in_purl, own), as_precise_as(order, own, in_purl)):
        return []
    return [
        one._replace(version=own, doubt=one.doubt or Doubt.TWO_VERSIONS) for one in lookups if one.version == in_purl
    ]


def with_namesakes(planned: Plan, provider: Provider) -> Plan:
    """For a jar without its pom, tools take the artifact's name or a Java package for its group."""
    further = []
    for lookup in planned.lookups:
        if lookup.key.ecosystem == "Maven":
            own, _, artifact = lookup.key.name.rpartition(":")
            if own not in (groups := provider.maven_groups(artifact)):
                further += [
                    lookup._replace(
                        key=lookup.key._replace(name=f"{group}:{artifact}"), doubt=lookup.doubt or Doubt.GROUP
                    )
                    for group in groups
                    if own in ("", artifact) or own.startswith(f"{group}.")
                ]
    return planned._replace(lookups=planned.lookups + further) if further else planned


def plain_scope(package: Component) -> Scope | None:
    """What `plan` needs for most language packages, at a small part of its cost. None where that has to be asked."""
    found = _PLAIN.match(package.purl or "")
    return _PLAIN_SCOPES.get(found[1] or found[2]) if found else None


def stem(package: Component) -> str | None:
    """Packages with one stem are looked up under the same keys. None where more than the purl's start decides."""
    text = package.purl
    if not text or package.other_purls or package.ancestors or "#" in text or not _PLAIN.match(text):
        return None
    start, _, _ = text.partition("?")[0].rpartition("@")
    if package.group and start.count("/") < 2:
        return None
    return None if start.startswith(SYSTEM_PURLS) or start.endswith("/") else start or None


def _plan(package: Component, stated: Purl) -> Plan:
    if f"pkg:{stated.type}/" in SYSTEM_PURLS:
        return _system_plan(package, stated)
    if not (ecosystem := ecosystems.LANGUAGES.get(stated.type)):
        return Plan([], None, Unchecked.NO_ECOSYSTEM)
    name, version = _language_name(package, stated), _version(package, stated)
    doubt = Doubt.BACKPORT if package.packaged_as or _VENDOR_BUILD.search(version) else None
    lookups = [Lookup(ecosystems.key(ecosystem, name), ecosystems.ORDERS[ecosystem], version, doubt)]
    if stated.type == "maven" and ":" not in name:
        return Plan(lookups, None, Unchecked.NO_GROUP)
    if stated.type in ("npm", "composer") and package.group and "/" not in name:  # The purl lost its scope.
        scoped = _language_name(package, stated._replace(namespace=package.group))
        lookups.append(lookups[0]._replace(key=ecosystems.key(ecosystem, scoped), doubt=Doubt.GROUP))
    if stated.type in ("github", "githubactions") and name.count("/") > 1:  # An action in a repository's folder.
        lookups.append(lookups[0]._replace(key=ecosystems.key(ecosystem, "/".join(name.split("/")[:2]))))
    if stated.type == "github":  # It may be an action, but most repositories are none.
        return Plan(lookups, None, Unchecked.NO_ECOSYSTEM)
    return Plan(lookups, Scope(ecosystem))


def _language_name(package: Component, stated: Purl) -> str:
    path = "/".join(filter(None, [stated.namespace, stated.name]))
    match stated.type:
        case "maven":
            group = stated.namespace or package.group
            return stated.name if ":" in stated.name or not group else f"{group.replace('/', '.')}:{stated.name}"
        case "golang" if stated.subpath:  # Syft moves the end of a long module path there.
            longer = f"{path}/{stated.subpath}"
            return longer if longer.lower() == package.name.lower() or re.fullmatch(r"v\d+", stated.subpath) else path
        case "golang":
            return "stdlib" if path in ("std", "go", "golang.org/stdlib") else path
        case "npm" if stated.namespace:
            return "@" + path.removeprefix("@")
        case "pypi":  # Without the extras of `requests[socks]`.
            return stated.name.partition("[")[0]
        case "vscode-extension":
            return path.replace("/", ".")
        case "composer" | "swift" | "github" | "githubactions":
            return path
    return stated.name


def _version(package: Component, stated: Purl) -> str:
    """The purl's, unless the package's own says more."""
    in_purl, own = plain(stated.version or ""), plain(package.sure_version or "")
    if stated.type == "golang":  # As in "go1.22.4 X:boringcrypto".
        in_purl, own = in_purl.partition(" ")[0], own.partition(" ")[0]
    if stated.type == "gem":  # A platform would read as a pre-release.
        in_purl, own = _GEM_PLATFORM.sub("", in_purl), _GEM_PLATFORM.sub("", own)
    says_more = without_epoch(own) == in_purl or (
        own.startswith(f"{in_purl}-") and str(stated).startswith(SYSTEM_PURLS)
    )
    version = own if not in_purl or (is_version(own) and (says_more or not is_version(in_purl))) else in_purl
    return with_epoch(version, dict(stated.qualifiers).get("epoch"))


def _system_plan(package: Component, stated: Purl) -> Plan:
    distribution = distribution_of(package, stated)
    system = ecosystems.SYSTEMS.get(distribution.name)
    order = stated.type.replace("alpine", "apk")
    if not system or PACKAGE_TYPES[distribution.name] != order:
        is_other = distribution.name and not system
        return Plan([], None, Unchecked.OTHER_DISTRIBUTION if is_other else Unchecked.NO_DISTRIBUTION)
    release, version, source = system.release(distribution.release), _version(package, stated), source_of(package)
    versions = {} if source and system.names == "source" else {stated.name: version}
    if source and system.names != "binary":
        # A source's version often comes without the epoch that the package's own has.
        is_same = not source.version or (not has_epoch(source.version) and source.version == without_epoch(version))
        shares_epoch = is_same and (not source.version or order == "rpm" or source.name == stated.name)
        versions.setdefault(source.name, version if shares_epoch else source.version or "")
    if source and order == "deb" and (kernel := _SIGNED_KERNEL.fullmatch(source.name)):
        versions[f"linux{kernel[1] or ''}"] = version
    qualifiers = dict(stated.qualifiers)
    module = qualifiers.get("rpmmod") or qualifiers.get("modularitylabel") or package.module or ""
    stream = ":".join(module.split(":")[:2])
    guesses = not source and system.names != "binary"
    lookups = []
    for name, each in versions.items():
        key, doubt = ecosystems.key(system.ecosystem, name, release), Doubt.RELEASE if release is None else None
        lookups.append(
            lookup := Lookup(key, order, _REBUILD.sub("", each), doubt, distribution.release, stream, guesses)
        )
        if release:  # An entry may name no release.
            lookups.append(lookup._replace(key=key._replace(release=""), doubt=Doubt.RELEASE, guesses_source=False))
    return Plan(lookups, Scope(system.ecosystem, release))
