"""Each name and identifier that a document of the corpus states for a package finds that package."""

import random
import re
from collections import defaultdict

import pytest

from kit.inventory.answer import Query
from kit.inventory.findings import Findings
from kit.inventory.hits import Hits
from kit.inventory.view import View
from kit.model import purl
from kit.model.policy import Policy, Signatures
from tests.inventory.stated import identifiers
from tests.inventory.stores import store_of
from tests.site import SHARED, needs_shared

pytestmark = needs_shared
PER_FIELD = 100
"""Of each file. All of them would take too long."""
ANY_SIGNER = Policy(signatures=Signatures(allow_untrusted=True))
FORMATS = [
    *("clair-json", "cyclonedx-json", "cyclonedx-xml", "grype-json", "in-toto", "osv-scanner-json"),
    *("spdx-json", "spdx-tag-value", "spdx-yaml", "spdx3-json", "syft-json", "trivy-json"),
]


def is_well_formed(field, value):
    if field == "hash":
        return re.fullmatch("[0-9a-fA-F]{32,}", value)
    if field == "purl" or value.startswith("pkg:"):
        return purl.parse(value)
    return re.match(r"cpe:(2\.3:|/)[aho*]:", value) if "cpe" in field else value.strip()


def names_found(view, term):
    hits = (hit for _, hits in Hits(view, Query((term,)), Findings(view)).by_file() for hit in hits)
    return [hit.package.name for hit in hits if hit.fit.place in ("inside", "unknown")]


@pytest.mark.parametrize("folder", FORMATS)
def test_what_a_document_calls_a_package_finds_it(tmp_path, folder):
    missed, asked = [], 0
    for number, path in enumerate(sorted((SHARED / "corpus" / "real" / folder).iterdir())):
        by_field = defaultdict(set)
        for name, field, value in identifiers(path):
            if is_well_formed(field, value):
                by_field[field].add((value, (name or "").strip()))
        (tmp_path / str(number)).mkdir()
        with store_of(tmp_path / str(number), {path.name: path.read_bytes()}, ANY_SIGNER) as store:
            view = View(store)
            for field, stated in by_field.items():
                for term, name in random.Random(7).sample(sorted(stated), min(PER_FIELD, len(stated))):
                    asked += 1
                    if not any(not name or name == found.strip() for found in names_found(view, term)):
                        missed.append((path.name, name, field, term))
    assert asked and not missed
