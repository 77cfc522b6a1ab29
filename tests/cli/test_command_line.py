import json
import os
import pty
import subprocess

import pytest

from kit import __version__
from tests.documents import bulky, cyclonedx
from tests.site import COMMAND, environment, finish


def on_terminal(site, *arguments, **variables):
    reading, writing = pty.openpty()
    env = {name: value for name, value in environment(TERM="xterm").items() if name != "NO_COLOR"} | variables
    subprocess.run([*COMMAND, *arguments], cwd=site.folder, env=env, stdout=writing, stderr=writing, timeout=60)
    shown = os.read(reading, 1 << 16).decode()
    os.close(reading)
    os.close(writing)
    return shown


@pytest.mark.parametrize(
    ("arguments", "details"),
    [
        (["ingest"], {"option": "PATH..."}),
        (["ingest", "drop", "--stor", "x"], {"option": "--stor", "didYouMean": "--store"}),
        (["ingest", "drop", "--jobs", "0"], {"option": "--jobs"}),
        (["ingest", "drop", "--as-of", "01/02/2026"], {"option": "--as-of"}),
        (["verify", "--expect-kit-hash", "b3:12"], {"option": "--expect-kit-hash"}),
        (["injest"], {"command": "injest", "didYouMean": "ingest"}),
        (["explain", "E2001", "extra"], {}),
    ],
)
def test_usage_errors_are_e4001_in_text_and_json(site, arguments, details):
    as_json, as_text = site.json(*arguments), site.run(*arguments)

    assert as_json.status == as_text.status == 2
    assert as_json.error["code"] == "E4001"
    assert as_json.error["details"].items() >= details.items()
    assert as_text.stdout == b""
    assert as_text.stderr.startswith(b"E4001 usage_invalid")


def test_help_lists_the_commands_and_each_has_its_own(site):
    listed = [line.split()[0] for line in site.run("--help").text.partition("Take a delivery:")[2].splitlines() if line]

    assert {"ingest", "find", "verify", "explain", "trust", "bundle", "serve"} <= set(listed)
    assert site.run("--version").text == f"ingest-kit {__version__}\n"
    assert "--require-signature" in site.run("ingest", "--help").text


def test_variables_set_options(site):
    site.write("a.json", cyclonedx())

    run = site.run("ingest", "drop", INGEST_KIT_JSON="1", INGEST_KIT_STORE="x.db", INGEST_KIT_REQUIRE_SIGNATURE="true")

    assert run.outcomes == {"a.json": "E2010"}
    assert (site.folder / "x.db").exists()


@pytest.mark.parametrize(
    ("option", "field", "stage"),
    [
        ("--expect-kit-hash", "kitHash", "kit_verification"),
        ("--expect-trust-root-hash", "trustRootHash", "trust_root_verification"),
    ],
)
def test_a_pin_stops_the_run_before_any_input_is_read(site, option, field, stage):
    site.write("a.json", cyclonedx())

    stopped = site.ingest(option, "b3:" + "0" * 64)

    assert (stopped.status, len(stopped.lines), stopped.error["code"]) == (3, 1, "E2007")
    assert stopped.error["diagnostics"]["stage"] == stage
    assert not site.store.exists()
    assert site.ingest(option, site.json("verify").lines[0][field]).status == 0


def test_the_summary_groups_failures_with_file_trace_id_and_next_step(site):
    for name in "one.json", "two.json":
        site.write(name, cyclonedx(name, components=["log4j"]))
    site.write("good.json", cyclonedx())
    errors = [line["error"] for line in site.ingest().lines if "error" in line]

    run = site.run("ingest", "drop")

    assert run.status == 2
    assert run.text.count("E2008 schema_invalid") == run.text.count(errors[0]["remedy"]) == 1
    assert f"one.json  {errors[0]['diagnostics']['traceId']}" in run.text
    assert "/components/0" in run.text
    assert "good.json  b3:" in run.text
    assert "Stored in ingest-kit.db" in run.text
    assert errors[0]["diagnostics"]["asOf"] in run.text
    assert run.stderr == b""


def test_a_terminal_gets_a_bar_and_colour_unless_no_color_is_set(site):
    site.write("a.json", cyclonedx())

    coloured, plain = on_terminal(site, "ingest", "drop"), on_terminal(site, "ingest", "drop", NO_COLOR="1")

    assert "Ingesting" in coloured
    assert "\x1b[32m" in coloured
    assert "\x1b[32m" not in plain
    assert "1 accepted" in plain


def test_control_characters_from_a_file_are_escaped(site):
    site.write("a\x1b[2J\u202e\x9b.json", "{")

    run = site.run("ingest", "drop")

    assert r"a\x1b[2J\u202e\x9b.json" in run.text
    assert b"\x1b" not in run.stdout


def test_a_closed_pipe_is_quiet_and_loses_nothing(site):
    for number in range(120):
        site.write(f"{number}.json", bulky(number))
    process = site.start("ingest", "drop", "--json")
    process.stdout.close()

    assert process.wait(60) == 0
    assert process.stderr.read() == b""
    assert site.rows("SELECT count(*) FROM documents") == [(120,)]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_output_that_cannot_be_written_is_a_failure(site):
    with open("/dev/full", "wb") as full:
        run = finish(site.start("explain", stdout=full))

    assert run.status == 1
    assert b"E4005" in run.stderr


def test_shell_completion(site):
    def completions(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1)}
        return site.run(_INGEST_KIT_COMPLETE="bash_complete", **words).text.split()

    assert completions("ingest-kit ing") == ["plain,ingest"]
    assert completions("ingest-kit ingest --dry") == ["plain,--dry-run"]
    assert completions("ingest-kit explain E2010") == ["plain,E2010"]


def test_the_log_has_a_line_for_each_outcome_and_no_file_names(site):
    site.write("secret-project.json", cyclonedx())
    site.write("secret-broken.json", "{")

    run = site.ingest("--log", "run.log")

    log = (site.folder / "run.log").read_text()
    lines = [json.loads(line) for line in log.splitlines()]
    assert [(line["level"], (line["error"] or {}).get("code")) for line in lines][:2] == [
        ("error", "E2008"),
        ("warning", "W3001"),
    ]
    assert lines[0]["context"]["traceId"] == run.by_input["secret-broken.json"]["error"]["diagnostics"]["traceId"]
    assert "secret" not in log
