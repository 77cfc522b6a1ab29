"""`find` against a plain scan of the corpus, with 200 seeded terms of each kind."""

import fnmatch
import json
import random
import re
from collections import defaultdict
from urllib.parse import unquote

import pytest

from kit.model.license_names import listed_id
from kit.model.licenses import all_terms
from kit.model.versions import as_precise_as, compare
from kit.parsing import compress
from kit.parsing.limits import Limits
from tests.inventory.stores import ask, store_of
from tests.site import SHARED, needs_shared

pytestmark = needs_shared
QUERIES = 200


def nested(entries):
    for entry in entries or ():
        yield entry
        yield from nested(entry.get("components"))


def cyclonedx(document):
    subject = (document.get("metadata") or {}).get("component")
    for entry in nested([*(document.get("components") or ()), *filter(None, [subject])]):
        stated = [choice.get("license") or {"id": choice.get("expression")} for choice in entry.get("licenses") or ()]
        licenses = [each.get("id") or each.get("name") for each in stated]
        hashes = [each["content"] for each in entry.get("hashes") or ()]
        cpes = [
            entry.get("cpe"),
            *(one["value"] for one in entry.get("properties") or () if one["name"] == "syft:cpe23"),
        ]
        yield entry["name"], entry.get("version"), [entry.get("purl")], cpes, hashes, licenses


def spdx(document):
    extracted = document.get("hasExtractedLicensingInfos") or ()
    named = {each["licenseId"]: each["name"] for each in extracted if 0 < len(each.get("name", "")) <= 300}
    for entry in document.get("packages") or ():
        references = defaultdict(list)
        for reference in entry.get("externalRefs") or ():
            references[reference["referenceType"].rpartition("/")[2][-9:]].append(reference["referenceLocator"])
        cpes = references["cpe23Type"] + references["cpe22Type"]
        hashes = [each["checksumValue"] for each in entry.get("checksums") or ()]
        words = all_terms([entry.get("licenseDeclared"), entry.get("licenseConcluded")])
        licenses = [word if named.get(word) in (None, "NOASSERTION") else named[word] for word in words]
        yield entry["name"], entry.get("versionInfo"), references["purl"], cpes, hashes, licenses


def vulnerabilities(document):
    """Each finding's names, in a CycloneDX document, a Grype or Trivy report, or OpenVEX."""
    for entry in document.get("vulnerabilities") or ():
        yield [each.get("id") for each in (entry, *(entry.get("references") or ()))]
    for entry in (document.get("matches") or []) + (document.get("ignoredMatches") or []):
        yield [each["id"] for each in (entry["vulnerability"], *(entry.get("relatedVulnerabilities") or ()))]
    for result in document.get("Results") or ():
        for entry in result.get("Vulnerabilities") or ():
            yield [entry["VulnerabilityID"], *(entry.get("VendorIDs") or ())]
    for entry in document.get("statements") or ():
        named = entry["vulnerability"]
        yield [named] if isinstance(named, str) else [named["name"], *named.get("aliases", ())]


def read(*folders):
    files = (file for folder in folders for file in sorted((SHARED / "corpus" / "real" / folder).iterdir()))
    return {f"{file.parent.name}/{file.name}": compress.decompress(file.read_bytes(), Limits()) for file in files}


def base_of(purl):
    return unquote(re.sub(r"(?<=[^/])@.*|[?#].*", "", purl)).lower()


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """The store, and for each kind the (file, package name) pairs that state each value."""
    files, stating = read("cyclonedx-json", "spdx-json"), defaultdict(lambda: defaultdict(set))
    for file, content in files.items():
        document = json.loads(content)
        for name, version, purls, cpes, hashes, licenses in (cyclonedx if "bomFormat" in document else spdx)(document):
            bases = [base_of(purl) for purl in purls if purl and re.match("pkg:[^/]+/[^@?]", purl)]
            values = {
                "name": [name, re.split("[/:]", name)[-1], *(base.rpartition("/")[2] for base in bases)],
                "purl": bases,
                "purl or name": bases or [re.split("[/:]", name)[-1]],
                "cpe": [":".join(cpe.replace("cpe:/", "cpe:2.3:").split(":")[:5]) for cpe in cpes if cpe],
                "hash": [digest for digest in hashes if re.fullmatch("[0-9a-fA-F]{32,}", digest)],
                "license": [word for text in licenses if text for word in license_words(text)],
            }
            for kind, stated in values.items():
                for value in filter(None, stated):
                    stating[kind][value.strip().lower()].add((file, name))
            for base in bases:
                if base.startswith("pkg:maven/") and re.fullmatch(r"\d+\.[\w.-]+", version or ""):
                    stating["maven"][base].add((file, version))
    with store_of(tmp_path_factory.mktemp("packages"), files) as store:
        yield store, stating


def license_words(text):
    """Of an expression, or of a licence's name if that is one word."""
    words = re.split(r"\s+(?:and|or|with)\s+|[()]", text, flags=re.IGNORECASE)
    return [word.strip().replace("LicenseRef-", "") for word in words if word not in ("NOASSERTION", "NONE")]


def sample(values, pattern=".*"):
    fitting = sorted(value for value in values if re.fullmatch(pattern, value))
    return random.Random(7).sample(fitting, QUERIES)


def by_own_name(store, term, **options):
    return [match for match in ask(store, term, **options).matches if not match.matched_as]


def found(store, term, **options):
    return {(match.input, match.component.name) for match in by_own_name(store, term, **options)}


def test_names(packages):
    store, stating = packages
    for name in sample(stating["name"], r"[a-z0-9-]+"):
        # PyPI takes other punctuation for the same name.
        other = set().union(*(stating["purl"].get("pkg:pypi/" + name.replace("-", mark), ()) for mark in "._"))
        assert found(store, name) == stating["name"][name] | other, name


def test_globs(packages):
    store, stating = packages
    names = list(stating["name"])
    for number, name in enumerate(sample(names, r"[a-z]{7,}")):
        glob = [f"{name[:5]}*", f"*{name[-6:]}", f"*{name[1:7]}*", f"{name[:2]}?{name[3:]}"][number % 4]
        assert found(store, glob, kind="name") == set().union(*map(stating["name"].get, fnmatch.filter(names, glob))), (
            glob
        )


def test_purls(packages):
    store, stating = packages
    for purl in sample(stating["purl"], r"pkg:(npm/.*|(pypi|gem|cargo|nuget)/[^/.]*|(?!generic)\w+/.*/.*)"):
        matches = by_own_name(store, purl)
        by_purl, by_name = (
            {(m.input, m.component.name) for m in matches if m.matched_by == k} for k in ("purl", "name")
        )
        without_major = stating["purl"].get(re.sub(r"[/.]v\d+$", "", purl), set())
        assert stating["purl"][purl] <= by_purl <= stating["purl"][purl] | without_major, purl
        names = {base.rpartition("/")[2] for base in (purl, re.sub(r"[/.]v\d+$", "", purl))}
        assert by_name <= set().union(*(stating["purl or name"][name] for name in names)), purl


def test_ranges(packages):
    store, stating = packages
    for purl in sample(stating["maven"]):
        limit = max(version for _, version in stating["maven"][purl])
        pairs = stating["maven"][purl]
        below = {pair for pair in pairs if compare("maven", as_precise_as("maven", pair[1], limit), limit) == -1}
        matches = [match for match in by_own_name(store, purl, version=f"<{limit}") if match.matched_by == "purl"]
        assert {(m.input, m.component.version) for m in matches} & stating["maven"][purl] == below, (purl, limit)


@pytest.mark.parametrize(("kind", "pattern"), [("cpe", r"cpe:2\.3:[aoh]:[\w.-]+:[\w.-]+"), ("hash", ".*")])
def test_cpes_and_hashes(packages, kind, pattern):
    store, stating = packages
    for term in sample(stating[kind], pattern):
        assert found(store, term) == stating[kind][term], term


def test_licenses(packages):
    store, stating = packages
    for term in sample(stating["license"], r"(?!none$|noassertion$)[a-z0-9.-]+(?<!-only)(?<!-or-later)"):
        expected = set().union(*(stating["license"].get(term + end, ()) for end in ("", "-only", "-or-later", "+")))
        assert found(store, term, kind="license") >= expected, term
        if listed_id(term):  # Only another spelling, or a family, may add to what states the id itself.
            others = [
                m for m in by_own_name(store, term, kind="license") if (m.input, m.component.name) not in expected
            ]
            assert not [m for m in others if all(map(listed_id, m.component.licenses))], term


def test_vulnerabilities(tmp_path):
    files = read("cyclonedx-json", "grype-json", "trivy-json", "openvex")
    files = {
        name: content
        for name, content in files.items()
        if isinstance(top := json.loads(content), dict) and any(vulnerabilities(top))
    }
    stating, aliases = defaultdict(set), defaultdict(set)
    for file, content in files.items():
        for stated in vulnerabilities(json.loads(content)):
            names = {name.upper() for name in stated if name}
            for name in names:
                stating[name].add(file)
                aliases[name] |= names if sum(each.startswith("CVE-") for each in names) < 2 else {name}
    with store_of(tmp_path, files) as store:
        for name in sample(stating):
            expected = set().union(*(stating[alias] for alias in aliases[name]))
            assert {match.input for match in ask(store, name).matches} == expected, name
