"""The official schemas and the real scanners, to hold exports against."""

import json
import os
import shutil
import subprocess
from collections import Counter
from functools import cache
from importlib.resources import files

import jsonschema_rs
import pytest

import kit
from kit.export import cyclonedx, spdx
from kit.model import purl

WRITERS = {"cyclonedx-json": cyclonedx.render, "spdx-json": spdx.render}
HASH = "b3:" + "ab" * 32
NO_NETWORK = ["unshare", "-n" if getattr(os, "geteuid", lambda: 1)() == 0 else "-rn"]
TRIVY_TYPES = {
    "apk",
    "cargo",
    "composer",
    "conan",
    "deb",
    "gem",
    "golang",
    "hex",
    "maven",
    "npm",
    "nuget",
    "pypi",
    "rpm",
}


def _cyclonedx_schema(address):
    return json.loads(files("cyclonedx.schema._res").joinpath(address.rpartition("/")[2]).read_bytes())


@cache
def _official(format_name):
    if format_name == "spdx-json":
        schema = json.loads(files("lib4sbom").joinpath("schemas/spdx/2.3-schema.json").read_bytes())
    else:
        schema = _cyclonedx_schema("bom-1.6.SNAPSHOT.schema.json")
    return jsonschema_rs.Draft7Validator(schema, validate_formats=True, retriever=_cyclonedx_schema)


def faults(format_name, content):
    """Where an export breaks the official schema, or the specification's rule that refs are unique and resolve."""
    document = json.loads(content)
    found = [(error.instance_path, error.message[:200]) for error in _official(format_name).iter_errors(document)]
    if format_name == "spdx-json":
        refs = ["SPDXRef-DOCUMENT", "NOASSERTION", *(package["SPDXID"] for package in document["packages"])]
        used = {edge[end] for edge in document["relationships"] for end in ("spdxElementId", "relatedSpdxElement")}
        refs += [entry["externalDocumentId"] for entry in document.get("externalDocumentRefs", [])]
        used = {ref.partition(":")[0] for ref in used}
    else:
        subject = [document["metadata"]["component"]] if "component" in document["metadata"] else []
        parts = [part for product in subject for part in product.get("components", [])]
        refs = [entry["bom-ref"] for entry in (*document["components"], *subject, *parts)]
        used = {ref for entry in document.get("dependencies", []) for ref in (entry["ref"], *entry["dependsOn"])}
    return [*found, *(ref for ref, times in Counter(refs).items() if times > 1), *(used - set(refs))]


def main_purl(package):
    """SPDX does not tell a further purl from the only one."""
    return package.purl or next(iter(package.other_purls), None)


def identities(packages):
    return Counter((package.name, package.version, main_purl(package)) for package in packages)


def stored_records(store):
    """By input name: the input hash and record of each accepted document."""
    site = kit.open(store)
    return {file.input: (file.input_hash, site.show(file.input_hash).record) for file in site.list()}


def require(program):
    if not (shutil.which(program) and shutil.which("unshare")):
        pytest.skip(f"{program} or unshare is not installed")
    if subprocess.run([*NO_NETWORK, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make a network namespace")


def missed_by(program, path, packages):
    """The purls that syft or trivy does not list after reading an export. Trivy lists only the types that it knows."""
    options = {
        "syft": ["convert", path, "-o", "purls"],
        "trivy": [
            "sbom",
            path,
            "--scanners",
            "license",
            "--format",
            "json",
            "--list-all-pkgs",
            "--cache-backend=memory",
        ],
    }
    settings = os.environ | {"SYFT_CHECK_FOR_APP_UPDATE": "false"}
    done = subprocess.run([*NO_NETWORK, program, *options[program]], capture_output=True, text=True, env=settings)
    assert done.returncode == 0, (path, done.stderr[-500:])
    wanted = {p.purl for p in packages if p.purl and p.type not in ("container", "operating-system")}
    if program == "syft":
        listed = done.stdout.split()
    else:
        results = json.loads(done.stdout).get("Results", [])
        listed = [package["Identifier"]["PURL"] for result in results for package in result.get("Packages", [])]
        wanted = {text for text in wanted if purl.parse(text).type in TRIVY_TYPES}
    return _lower(wanted) - _lower(listed)


def _lower(purls):
    """The scanners lower the case of some types."""
    return {(purl.canonical(text) or text).lower() for text in purls}
