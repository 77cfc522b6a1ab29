import re
import subprocess
import sys

import jsonschema

from tests.documents import cyclonedx
from tests.server.serving import WRITER, address_of, serving

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,"
    "response_schema_conformance,ignored_auth,unsupported_method"
)


def test_schemathesis_finds_no_answer_outside_the_description(site):
    with serving(site) as server:
        server.put(cyclonedx())
        options = ["--seed", "1", "--checks", CHECKS, "--phases", "coverage,fuzzing", "--max-examples", "15"]
        options += ["--header", f"Authorization: Bearer {WRITER}", "--generation-database", "none", "--no-color"]
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *options]
        run = subprocess.run(command, cwd=site.folder, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0 and re.search(r"\b(\d{2,}) generated, \1 passed", run.stdout), run.stdout + run.stderr


def test_successes_are_as_described(site):
    """Random input never has the right hash."""
    document, by_hash = cyclonedx(), "/v1/documents/{inputHash}"
    with serving(site) as server:
        described = server.ask("GET", "/openapi.json", token=None).json
        answers = [
            (by_hash, "put", server.put(document)),
            (by_hash, "put", server.put(document)),
            (by_hash, "get", server.ask("GET", address_of(document))),
            ("/v1/ingest", "post", server.post({"a.json": document, "b.json": "{"})),
            ("/v1/find", "get", server.ask("GET", "/v1/find?term=ms")),
        ]
    assert [answer.status for *_, answer in answers] == [201, 200, 200, 207, 200]
    for path, method, answer in answers:
        response = described["paths"][path][method]["responses"][str(answer.status)]
        content = response["content"][answer.headers["Content-Type"]]
        schema = content.get("x-itemSchema", content["schema"]) | {"components": described["components"]}
        assert all(name in answer.headers for name in response["headers"])
        for line in answer.lines:
            jsonschema.Draft202012Validator(schema).validate(line)
