import json

import jsonschema

from tests.site import ROOT
from tools.generate import generated


def test_schemas_the_page_of_errors_and_the_allowlist_match_the_code():
    files = generated()

    assert {f"schemas/{path.name}" for path in (ROOT / "schemas").iterdir()} <= files.keys()
    for name, content in files.items():
        assert (ROOT / name).read_bytes() == content, f"run `make generated` to refresh {name}"
        if name.startswith("schemas/"):
            jsonschema.Draft202012Validator.check_schema(json.loads(content))
