import pytest

from kit.errors.exception import KitError
from kit.model.policy import Policy
from kit.model.policy_file import parse_policy
from tests.documents import cyclonedx
from tests.judging import judge
from tests.site import ROOT, warning_codes


def under(policy, document=None):
    return judge(document or cyclonedx(), policy=parse_policy(policy.encode()))[0]


@pytest.mark.parametrize(
    ("text", "path", "advice"),
    [
        ("signatures: {requierd: true}", "/signatures/requierd", "`required`"),
        ("warnings_as_errors: [W3001]", "/warnings_as_errors", "`warningsAsErrors`"),
        ("signatures: {threshold: 0}", "/signatures/threshold", "minimum is 1"),
        ("signatures: {required: maybe}", "/signatures/required", "boolean"),
        ("signatures:\n  required:", "/signatures/required", "boolean"),
        ("signaturs:", "/signaturs", "`signatures`"),
        ("warningsAsErrors: [E2001]", "/warningsAsErrors/0", "W3001"),
        ("acceptedTools: [{minVersion: 1}]", "/acceptedTools/0/name", "missing"),
        ("- strict", "", "object"),
        ("strict: true\nstrict: false", "", "twice"),
        ("strict: !!python/name:os.getcwd", "", ""),
    ],
)
def test_a_mistake_is_refused_by_name(text, path, advice):
    with pytest.raises(KitError) as raised:
        parse_policy(text.encode())

    [fault] = raised.value.faults
    assert (raised.value.code, fault.path) == ("E4001", path)
    assert advice in fault.message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_policy_as_people_save_it(encoding):
    saved = "# Größe\r\nsignatures:\r\n  required: true\r\n  allowUnsigned:\r\nlimits:\r\n".encode(encoding)

    assert parse_policy(saved) == parse_policy(b"signatures: {required: true}")
    assert parse_policy("# nothing yet\n".encode(encoding)) == Policy()


def test_the_manual_shows_the_defaults():
    shown = (ROOT / "docs" / "policy.md").read_text().split("```yaml\n")[1].partition("```")[0]

    assert parse_policy(shown.encode()) == Policy()


def test_the_hash_covers_what_is_in_force_however_it_was_said(site):
    site.write("a.json", cyclonedx())

    def policy_hash(*options):
        return site.ingest(*options).only["diagnostics"]["policyHash"]

    assert policy_hash("--require-signature") == policy_hash(*site.policy("signatures: {required: true}"))
    assert len({policy_hash(), policy_hash("--strict"), policy_hash("--allow-untrusted")}) == 3
    assert site.ingest(*site.policy("strikt: true")).status == 2
    assert site.ingest("--policy", "absent.yaml").status == 4


@pytest.mark.parametrize(
    ("as_of", "stale"), [("2026-03-31", False), ("2026/4/1", True), ("2026-03-31T11:00:00+02:00", False)]
)
def test_age_is_judged_at_the_as_of_date(site, as_of, stale):
    site.write("a.json", cyclonedx())

    result = site.ingest(*site.policy("freshness: {maxAgeDays: 30}"), "--as-of", as_of).only

    assert ("W3003" in warning_codes(result)) == stale


@pytest.mark.parametrize(
    ("rule", "accepted"),
    [
        ("{name: BomWright}", True),
        ("{name: bomwright, minVersion: 1.9}", True),
        ("{name: bomwright, minVersion: 1.10.2, maxVersion: 1.10}", True),
        ("{name: bomwright, maxVersion: 1}", True),
        ("{name: bomwright, minVersion: 1.20}", False),
        ("{name: bomwright, maxVersion: 1.9}", False),
        ("{name: other}", False),
    ],
)
def test_accepted_tools(rule, accepted):
    outcome = under(f"acceptedTools: [{rule}]")

    assert outcome.get("code") == (None if accepted else "E2009")
    assert accepted or outcome["details"]["supportedVersions"]


@pytest.mark.parametrize(
    ("warning", "document", "code"),
    [
        ("W3001", cyclonedx(), "E2010"),
        ("W3002", cyclonedx(components=[], dependencies=[]), "E2010"),
        ("W3004", cyclonedx(dependencies=[{"ref": "nobody"}]), "E2008"),
        ("W3005", cyclonedx(specVersion="1.2"), "E2009"),
    ],
)
def test_a_warning_can_be_made_an_error(warning, document, code):
    assert warning in warning_codes(under("", document))
    assert under(f"warningsAsErrors: [{warning}]", document)["code"] == code


def test_a_document_that_identifies_too_little_is_level_three():
    result = under("", cyclonedx(components=[{"name": "something"}], dependencies=[]))

    assert warning_codes(result) == ["W3001", "W3002"]
    assert result["output"]["provenance"]["fallbackLevel"] == 3
