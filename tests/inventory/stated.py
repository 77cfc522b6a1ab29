"""What the corpus's documents call their packages, read from the raw files without the kit's adapters."""

import base64
import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import yaml

from kit.parsing import compress
from kit.parsing.limits import Limits


def identifiers(path):
    """The package's name, the field and its value, for each name and identifier in the file."""
    data = bytes(compress.decompress(path.read_bytes(), Limits()))
    if path.parent.name == "cyclonedx-xml":
        packages = cyclonedx_xml(ElementTree.fromstring(data))
    elif path.parent.name == "spdx-tag-value":
        packages = tag_value(data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8"))
    elif path.parent.name == "spdx-yaml":
        packages = of_json(yaml.load(data, yaml.BaseLoader))
    else:
        packages = of_json(list(json_values(data.decode(json.detect_encoding(data)))))
    for name, fields in packages:
        for field, values in {"name": [name], **fields}.items():
            yield from ((name, field, value) for value in values if value and value not in ("NOASSERTION", "NONE"))
        for purl in (one for one in fields.get("purl", ()) if one and "/@" not in one):  # Some name no package.
            if upstream := re.search(r"[?&]upstream=([^&]+)", purl):
                yield name, "upstream", re.sub(r"@.*|-[^-]+-[^-]+\.src\.rpm", "", unquote(upstream[1]))


def json_values(text):
    while text := text.strip():
        value, end = json.JSONDecoder().raw_decode(text)
        yield value
        text = text[end:]


def each(holder, *path):
    """The values at the end of a path, through any lists."""
    if isinstance(holder, list):
        return [value for item in holder for value in each(item, *path)]
    if not path or not holder:
        return [holder] if holder else []
    return each(holder.get(path[0]), *path[1:]) if isinstance(holder, dict) else []


def of_json(top):
    if isinstance(top, list):
        return [package for item in top for package in of_json(item)]
    if "payload" in top:
        return of_json(json.loads(base64.b64decode(top["payload"])))
    for wrapper in "dsseEnvelope", "predicate", "Data", "sbom":
        if isinstance(top.get(wrapper), dict):
            return of_json(top[wrapper])
    return [package for reader in (cyclonedx, spdx, spdx3, anchore, trivy, osv, clair) for package in reader(top)]


def cyclonedx(top):
    for entry in each(top, "components") + each(top, "metadata", "component"):
        yield from cyclonedx({"components": entry.get("components")})
        identities = each(entry, "evidence", "identity")
        ancestors = each(entry, "pedigree", "ancestors")
        yield (
            entry["name"],
            {
                "purl": [entry.get("purl")],
                "cpe": [entry.get("cpe")],
                "hash": each(entry, "hashes", "content"),
                "syft cpe": [one.get("value") for one in each(entry, "properties") if one["name"] == "syft:cpe23"],
                "source": [
                    one.get("value") for one in each(entry, "properties") if one["name"].endswith("trivy:SrcName")
                ],
                "evidence": [one for one in each(identities, "concludedValue") if one.startswith(("pkg:", "cpe:"))],
                "ancestor": [one.get("purl") or one.get("name") for one in ancestors],
                "ref": [ref for ref in each(entry, "bom-ref") if ref.startswith("pkg:") and not entry.get("purl")],
            },
        )


def cyclonedx_xml(root):
    def listed(parent):
        for entry in parent.findall("{*}components/{*}component") + parent.findall("{*}metadata/{*}component"):
            yield entry
            yield from listed(entry)

    paths = {
        "purl": "{*}purl",
        "cpe": "{*}cpe",
        "hash": "{*}hashes/{*}hash",
        "syft cpe": "{*}properties/{*}property[@name='syft:cpe23']",
        "ancestor": "{*}pedigree/{*}ancestors/{*}component/{*}purl",
    }
    for entry in listed(root):
        yield entry.findtext("{*}name"), {field: [one.text for one in entry.findall(at)] for field, at in paths.items()}


def by_scheme(locators):
    return {
        field: [one for one in locators if one.startswith(start)]
        for field, start in (("purl", "pkg:"), ("cpe", "cpe:"))
    }


def spdx(top):
    for entry in each(top, "packages") if "spdxVersion" in top else ():
        stated = by_scheme(each(entry, "externalRefs", "referenceLocator"))
        yield entry["name"], stated | {"hash": each(entry, "checksums", "checksumValue")}


def tag_value(text):
    for part in re.split(r"(?m)^PackageName:", re.sub(r"(?s)<text>.*?</text>", "", text))[1:]:
        stated = by_scheme(re.findall(r"(?m)^ExternalRef: *\S+ +\S+ +(\S+)", part))
        yield part.splitlines()[0].strip(), stated | {"hash": re.findall(r"(?m)^PackageChecksum: *\S+: *(\w+)", part)}


def spdx3(top):
    for entry in each(top, "@graph"):
        if entry.get("type") == "software_Package":
            stated = by_scheme(each(entry, "externalIdentifier", "identifier") + each(entry, "software_packageUrl"))
            hashes = [one["hashValue"] for one in each(entry, "verifiedUsing") if one["type"] == "Hash"]
            yield entry.get("name"), stated | {"hash": hashes}


def anchore(top):
    for entry in each(top, "artifacts") + each(top, "matches", "artifact"):
        cpes = [one.get("cpe") if isinstance(one, dict) else one for one in each(entry, "cpes")]
        sources = each(entry, "upstreams", "name") + each(entry, "metadata", "originPackage")
        yield entry["name"], {"purl": [entry.get("purl")], "cpe": cpes, "source": sources}
    image = each(top, "source", "target", "repoDigests") + each(top, "source", "metadata", "repoDigests")
    yield None, {"image": [one.partition("@")[2] for one in image]}


def trivy(top):
    for entry in each(top, "Results", "Packages"):
        yield entry["Name"], {"purl": each(entry, "Identifier", "PURL"), "source": [entry.get("SrcName")]}
    for entry in each(top, "Results", "Vulnerabilities"):
        yield entry.get("PkgName"), {"purl": each(entry, "PkgIdentifier", "PURL")}
    yield None, {"image": [one.partition("@")[2] for one in each(top, "Metadata", "RepoDigests")]}


def osv(top):
    for entry in each(top, "results", "packages", "package"):
        yield None, {"name": [entry.get("name"), entry.get("os_package_name")]}


def clair(top):
    for entry in (top.get("packages") or {}).values() if "manifest_hash" in top else ():
        yield entry["name"], {"source": each(entry, "source", "name")}
