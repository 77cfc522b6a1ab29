import json
import signal
import subprocess

import pytest

from tests.documents import LOG4J, cyclonedx, spdx, syft
from tests.push import pushing
from tests.push.pushing import OPTIONS, outcomes
from tests.push.stand_in import after_import, cut_short, drop, drop_unread, hang, login_page, refusing, status
from tests.site import COMMAND, environment

GATEWAY = "gateway", "1.0.0"
OTHERS_BOM = {"metadata": {"component": {"externalReferences": [{"type": "vcs", "url": "https://git.example/g"}]}}}


def push(site, target, *options):
    return pushing.push(site, target.url, *options, to="dependency-track")


def start_push(site, target):
    command = [*COMMAND, "push", target.url, *OPTIONS, "--to", "dependency-track", "--json"]
    return subprocess.Popen(command, cwd=site.folder, env=environment(), stdout=subprocess.PIPE)


def test_every_format_arrives_as_cyclonedx_once(site, sender, target):
    for name, document in {"a": cyclonedx("a"), "again": cyclonedx("a"), "b": spdx("b"), "c": syft("c")}.items():
        site.write(f"{name}.json", document)
    site.write("broken.json", "{")
    site.ingest()

    first = push(site, target)
    second = pushing.push(site, target.url.replace("http", "HTTP") + "/api/v1/bom/", to="dependency-track")

    assert (first.status, outcomes(first)) == (0, ["delivered", "skipped", "delivered", "delivered"])
    assert (second.status, second.lines[-1]["summary"]["alreadyDelivered"], len(target.uploads)) == (0, 3, 3)
    assert sorted(target.projects) == [(name, "1.0.0") for name in "abc"]
    for project in target.projects.values():
        assert project["bom"]["bomFormat"] == "CycloneDX"
        assert LOG4J in [component.get("purl") for component in project["bom"]["components"]]
    assert b"127.0.0.1" not in site.store.read_bytes()


@pytest.mark.parametrize(
    ("fault", "code", "exit_status", "requests"),
    [
        pytest.param(status(429), "E1003", 10, 6, id="429"),
        pytest.param(status(503), "E1004", 10, 4, id="503"),
        pytest.param(status(400), "E4013", 1, 1, id="400"),
        pytest.param(cut_short(400), "E4013", 1, 1, id="a 4xx that is cut short"),
        pytest.param(status(401), "E4007", 3, 1, id="401"),
        pytest.param(status(403), "E4008", 3, 1, id="403"),
    ],
)
def test_what_was_not_processed_is_sent_by_the_next_run(site, sender, target, fault, code, exit_status, requests):
    sender()
    target.always = fault
    run = push(site, target)
    assert (outcomes(run), run.status, len(target.uploads)) == ([code], exit_status, requests)

    target.always = None
    assert outcomes(push(site, target)) == ["delivered"]


@pytest.mark.parametrize(
    "fault",
    [hang, drop, status(500), status(502), status(504), login_page, cut_short(200)],
    ids=["time-out", "dropped after sending", "500", "502", "504", "login page", "a 200 that is cut short"],
)
def test_a_lost_answer_is_never_sent_again(site, sender, target, fault):
    sender()
    target.script = [fault]
    for _ in range(2):
        run = push(site, target, *(["--timeout", "1"] if fault is hang else []))
        assert (outcomes(run), run.status, len(target.uploads)) == (["E4012"], 13, 1)
        assert (run.only["retryable"], run.only["diagnostics"]["stage"]) == (False, "delivery")


def test_a_connection_dropped_before_the_body_has_left_is_retried(site, sender, target):
    bulk = [{"type": "library", "name": f"{number}" + "x" * 100_000} for number in range(120)]  # Past any buffer.
    site.write("large.json", cyclonedx(components=bulk, dependencies=[]))
    site.ingest()
    target.script = [drop_unread]

    assert (outcomes(push(site, target)), len(target.uploads), target.imports) == (["delivered"], 2, 1)


def test_a_target_that_is_down_ends_the_run(site, sender, target):
    sender(3)
    with refusing() as url:
        refused = pushing.push(site, url, to="dependency-track")
    assert (outcomes(refused), refused.status) == (["E1001", "skipped", "skipped"], 10)

    target.on_lookup = drop
    dropped = push(site, target)
    assert (outcomes(dropped)[0], dropped.status, target.questions, target.uploads) == ("E1001", 10, 4, [])


def test_lost_answers_in_a_row_end_the_run(site, sender, target):
    sender(3)
    target.always = status(502)
    assert (outcomes(push(site, target)), len(target.uploads)) == (["E4012", "E4012", "skipped"], 2)


def test_reading_back_settles_a_lost_answer(site, sender, target):
    sender()
    target.script = [after_import(drop)]
    run = push(site, target)
    assert (outcomes(run), run.status, len(target.uploads)) == (["delivered"], 0, 1)


def test_neither_the_project_nor_another_import_is_taken_for_ours(site, sender, target):
    sender()
    target.paused, target.script = True, [after_import(status(504))]
    assert (outcomes(push(site, target)), list(target.projects)) == (["E4012"], [GATEWAY])

    for others in OTHERS_BOM, {"metadata": {}}:
        target.import_bom(GATEWAY, others)
        assert outcomes(push(site, target)) == ["E4012"]

    target.work_off()
    assert (outcomes(push(site, target)), len(target.uploads)) == (["delivered"], 1)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_run_that_is_ended_while_it_waits_leaves_the_outcome_unknown(site, sender, target, ending):
    sender()
    target.script = [hang]
    with start_push(site, target) as process:
        assert target.hanging.wait(60)
        process.send_signal(ending)
        output = process.communicate(timeout=60)[0]
    if ending == signal.SIGINT:
        assert (process.returncode, json.loads(output.splitlines()[-1])["error"]["code"]) == (13, "E4012")

    later = push(site, target)
    assert (outcomes(later), later.status, len(target.uploads)) == (["E4012"], 13, 1)

    told = push(site, target, "--resend", later.only["diagnostics"]["traceId"])
    assert (outcomes(told), len(target.uploads)) == (["delivered"], 2)


def test_the_operator_can_say_that_it_arrived(site, sender, target):
    sender()
    target.script = [drop]
    trace = push(site, target).only["diagnostics"]["traceId"]
    told = push(site, target, "--mark-delivered", trace)
    assert (outcomes(told), told.status, len(target.uploads)) == (["already_delivered"], 0, 1)


def test_two_runs_at_once_send_each_document_once(site, sender, target):
    sender(3)
    for process in [start_push(site, target), start_push(site, target)]:
        process.communicate(timeout=120)
    assert (outcomes(push(site, target)), len(target.uploads)) == (["already_delivered"] * 3, 3)


@pytest.mark.parametrize(("succeeds", "expected"), [(True, "delivered"), (False, "E4012")])
def test_accepted_is_not_imported(site, sender, target, succeeds, expected):
    sender()
    target.paused = True
    waiting = push(site, target, "--wait", "0")
    assert (outcomes(waiting), waiting.status) == (["E1002"], 10)

    target.work_off() if succeeds else target.queue.clear()
    assert (outcomes(push(site, target)), len(target.uploads)) == ([expected], 1)


def test_a_key_that_may_only_upload_touches_no_existing_project(site, sender, target):
    sender()
    target.on_lookup = status(403)
    assert outcomes(push(site, target)) == ["unconfirmed"]
    assert GATEWAY not in target.projects

    target.on_lookup = None
    assert (outcomes(push(site, target)), len(target.uploads)) == (["delivered"], 1)


@pytest.mark.parametrize("options", [(), ("--replace",)])
def test_a_project_keeps_its_components_unless_replacing_is_asked_for(site, sender, target, options):
    site.write("a.json", cyclonedx())
    site.write("b.json", spdx())
    site.ingest()
    target.import_bom(GATEWAY, OTHERS_BOM)

    run = push(site, target, *options)

    versions = [line["delivery"]["project"]["version"] for line in run.by_input.values()]
    own = [f"1.0.0 ({line['delivery']['inputHash'][:15]})" for line in run.by_input.values()]
    assert versions == (["1.0.0", own[1]] if options else own)
    assert (target.projects[GATEWAY]["bom"] is OTHERS_BOM) == (not options)


def test_a_report_that_is_no_inventory_never_takes_the_products_project(site, sender, target):
    finding = {"VulnerabilityID": "CVE-2021-44228", "PkgName": "log4j-core", "InstalledVersion": "2.14.1"}
    results = [{"Target": "app", "Class": "lang-pkgs", "Type": "jar", "Vulnerabilities": [finding]}]
    site.write("scan.json", {"SchemaVersion": 2, "ArtifactName": "gateway", "Results": results})
    assert site.ingest().only["output"]["inventory"] is False
    assert outcomes(push(site, target, "--replace")) == ["delivered"]
    assert [(name, version[:4]) for name, version in target.projects] == [("gateway", "(b3:")]


def test_a_project_with_an_import_in_the_queue_is_taken(site, sender, target):
    site.write("a.json", cyclonedx())
    site.write("b.json", spdx())
    site.ingest()
    target.paused = True
    push(site, target, "--wait", "0")
    assert len(target.projects) == 2


def test_another_store_finds_the_document_there(site, sender, target):
    sender()
    push(site, target)
    sender()
    assert (outcomes(push(site, target)), len(target.uploads)) == (["already_delivered"], 1)


def test_any_product_name_can_be_looked_up_again(site, sender, target):
    site.write("a.json", cyclonedx("a&b=c+d %41\r\nX-Evil: ü\u200b" + "\U0001f680" * 200))
    site.write("nameless.json", cyclonedx(metadata={}))
    site.ingest()

    assert outcomes(push(site, target)) == ["delivered", "delivered"]
    odd, nameless = target.projects
    assert odd[0].isprintable() and len(odd[0].encode("utf-16-le")) <= 2 * 255
    assert nameless == ("nameless.json", None)
