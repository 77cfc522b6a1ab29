"""The officer's page lists everything that a bundle can hold."""

import json
import re

from kit.support.redaction import DETAILS, PUBLIC_TOOLS
from tests.site import ROOT


def fields(schema):
    for part in schema["$defs"].values():
        yield from part.get("properties", ())


def test_the_page_names_every_field_detail_and_tool():
    page = (ROOT / "docs" / "support-bundles.md").read_text("utf-8")
    schemas = ("bundle-manifest", "bundle-run", "bundle-causes", "bundle-case", "log")

    held = {
        field for name in schemas for field in fields(json.loads((ROOT / f"schemas/{name}.schema.json").read_bytes()))
    }

    assert (held | DETAILS.keys() | PUBLIC_TOOLS) - set(re.findall(r"`([\w-]+)`", page)) == set()
