"""What holds for every call: it prints nothing, raises only KitError, and spares what it must not replace."""

import inspect
import json
import pydoc
import re
import sys
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, date, datetime

import msgspec
import pytest

import kit
from kit.api import base, types
from tests.documents import cyclonedx
from tests.server.serving import serving
from tests.site import ROOT, new_key, public_pem


@pytest.fixture
def opened(site, monkeypatch, capfd):
    monkeypatch.chdir(site.folder)
    site.write("a.json", cyclonedx())
    site.write("b.json", cyclonedx(components=[3]))
    with kit.open(jobs=1) as opened:
        opened.ingest("drop")
        yield opened
    assert capfd.readouterr() == ("", "")


def refusal(call, *arguments, **options):
    with pytest.raises(kit.KitError) as raised:
        call(*arguments, **options)
    return raised.value


@pytest.mark.parametrize(
    ("argument", "call"),
    [
        ("store", lambda site: kit.open(3)),
        ("store", lambda site: kit.open("a\0b")),
        ("as_of", lambda site: kit.open(as_of="01/02/2026")),
        ("as_of", lambda site: kit.open(as_of=2026)),
        ("expect_kit_hash", lambda site: kit.open(expect_kit_hash="b3:12")),
        ("expect_trust_root_hash", lambda site: kit.open(expect_trust_root_hash="")),
        ("jobs", lambda site: kit.open(jobs=0)),
        ("allow_untrusted", lambda site: kit.open(allow_untrusted="false")),
        ("paths", lambda site: site.ingest()),
        ("paths", lambda site: site.ingest(["drop"])),
        ("exclude", lambda site: site.iter_ingest("drop", exclude="*.xml")),
        ("deny_words", lambda site: site.bundle_create(output="b.zip", deny_words=[1])),
        ("severity", lambda site: site.find("*", severity="severe")),
        ("kind", lambda site: site.find("ms", kind="package")),
        ("ref", lambda site: site.show(None)),
        ("terms", lambda site: site.find("\ud800")),
        ("paths", lambda site: site.ingest("\ud800")),
        ("format", lambda site: site.export("a.json", format="pdf")),
        ("to", lambda site: site.push("http://127.0.0.1:1", token_file="absent", to="elsewhere")),
        ("platform", lambda site: kit.build("out", platform="plan9")),
        ("root_keys", lambda site: kit.trust_init("root", root_keys="root.key")),
        ("root_keys", lambda site: kit.trust_init("root", root_keys=[])),
        ("expires", lambda site: kit.trust_init("root", root_keys=["root.key"], expires="soon")),
    ],
)
def test_a_wrong_argument_is_named(opened, argument, call):
    error = refusal(call, opened)
    assert (error.code, error.details) == ("E4001", {"argument": argument})


def test_an_unknown_argument_is_named(opened):
    assert "serverity" in refusal(opened.find, "ms", serverity="high").details["problem"]


def test_a_term_that_is_not_unicode_is_searched_for_like_any_other(opened):
    assert opened.find("caf\udce9").matches == []


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems have no such file names")
def test_a_ref_that_is_not_unicode_names_its_file(site, opened):
    assert refusal(opened.show, "caf\udce9.json").code == "E4002"
    site.write("caf\udce9.json", cyclonedx("portal"))
    opened.ingest("drop")
    assert opened.show("caf\udce9.json").record.subject.name == "portal"


def test_a_generator_raises_only_kit_errors(opened, monkeypatch):
    monkeypatch.setattr("kit.sources.walk.discover", lambda *_: 1 / 0)
    assert refusal(list, opened.iter_ingest("drop")).code == "E4999"
    assert refusal(list, opened.iter_store_merge("absent.db")).code == "E4002"


def test_values_are_the_json_lines(site, opened):
    assert [json.loads(msgspec.json.encode(v)) for v in opened.ingest("drop")] == site.ingest().lines[:-1]


@pytest.mark.parametrize("as_of", ["2026-06-01", date(2026, 6, 1), datetime(2026, 6, 1, tzinfo=UTC), "Today"])
def test_a_date_in_any_form(opened, as_of):
    site = kit.open(as_of=as_of, clock=lambda: datetime(2026, 6, 1, 9, tzinfo=UTC))
    assert site.ingest("drop", dry_run=True)[0].result.diagnostics.as_of == "2026-06-01T00:00:00Z"


WRITERS = {
    "export": lambda site, path: site.export(site.list()[0].input_hash, output=path),
    "report": lambda site, path: site.report(output=path),
    "bundle_create": lambda site, path: site.bundle_create(output=path),
    "log": lambda site, path: site.ingest("drop", log=path),
    "bundle": lambda site, path: site.ingest("drop", bundle=path),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_no_output_replaces_a_store_or_an_input_or_lies_in_the_kit(site, opened, monkeypatch, write):
    policy, home = site.folder / "policy.yaml", site.folder.resolve() / "media"
    policy.write_text("strict: false\n")
    home.mkdir()
    monkeypatch.setattr(base, "kit_home", lambda: home)
    before, guarded = site.store.read_bytes(), kit.open(policy=policy)

    assert [refusal(write, guarded, path).code for path in (site.store, policy, home / "out")] == ["E4001"] * 3
    assert (site.store.read_bytes(), policy.read_text(), [*home.iterdir()]) == (before, "strict: false\n", [])


def test_a_refused_bundle_is_raised_once_the_run_is_stored(site, opened):
    site.write("c.json", cyclonedx("portal"))
    refusal(opened.ingest, "drop", bundle="b.zip", deny_words=["cyclonedx"])
    assert (len(opened.list()), (site.folder / "b.zip").exists()) == (2, False)


def test_a_run_that_is_left_half_way_is_logged_and_bundled_as_cancelled(opened):
    lines = []
    run = opened.iter_ingest("drop", log=lines.append, bundle="b.zip")
    next(run)
    run.close()
    assert json.loads(lines[-1])["error"]["code"] == kit.bundle_show("b.zip").cases[-1].code == "E4011"


def test_a_cancelled_question_ends(opened):
    assert refusal(opened.cancellable(lambda: True).find, "ms").code == "E4011"
    assert len(opened.find("ms").matches) == 1


def test_push_and_verify(site, opened, tmp_path):
    other = type(site)(tmp_path / "other")
    with serving(other) as server:
        pushed = opened.push(server.url, token_file=other.folder / "tokens")
    assert [(line.input, line.delivery.status) for line in pushed.lines] == [("a.json", "delivered")]
    assert opened.verify().kit_hash == other.json("verify").lines[0]["kitHash"]


def test_the_life_of_a_trust_root(site, opened):
    (site.folder / "vendor.pub").write_bytes(public_pem(new_key()))
    first = kit.trust_init("root", root_keys=["old.key"], date=date(2026, 6, 1))
    [entry] = kit.trust_add("root", "vendor.pub", root_keys=["old.key"]).entries
    assert kit.trust_rotate("root", root_keys=["old.key"], new_root_keys=["new.key"]).root_keys != first.root_keys
    assert kit.trust_revoke("root", entry.id, root_keys=["new.key"]).entries[0].status == "revoked"
    assert kit.trust_renew("root", root_keys=["new.key"]).version == kit.trust_list("root").version == 5
    assert refusal(kit.trust_init, "other", root_keys=[ROOT / "kit/root.key"]).code == "E4001"


def test_help_shows_open_as_a_function_with_its_options():
    assert re.search(r"(?s)function open.*open\(.*trust_root.*Give the site", pydoc.plain(pydoc.render_doc(kit.open)))
    assert set(kit.__all__) <= set(dir(kit))


def test_each_type_that_a_call_gives_is_public():
    calls = [*(getattr(kit, name) for name in kit.__all__), *(call for _, call in inspect.getmembers(kit.Site))]
    public = [call for call in calls if inspect.isfunction(call) and call.__code__.co_name == "call"]
    given = {name for call in public for name in re.findall(r"\b[A-Z]\w+", str(call.__annotations__["return"]))}
    assert len(public) > 20
    assert given - {"None", "Generator", "Sequence"} <= set(dir(types))


@contextmanager
def failing_at_the_end(label, total):
    yield lambda steps: None
    raise OSError


@pytest.mark.parametrize(
    ("argument", "cause", "call"),
    [
        ("progress", TypeError, lambda site: kit.open(progress=lambda done: None).ingest("drop")),
        ("progress", TypeError, lambda site: kit.open(progress=lambda *_: None).feedback(output="notes")),
        ("progress", TypeError, lambda site: kit.open(progress=lambda *_: nullcontext()).ingest("drop")),
        ("progress", OSError, lambda site: kit.open(progress=failing_at_the_end).ingest("drop")),
        ("clock", ValueError, lambda site: kit.open(clock=datetime.now).ingest("drop")),
        ("log", ZeroDivisionError, lambda site: site.ingest("drop", log=lambda line: 1 / 0)),
        ("confirm", TypeError, lambda site: site.store_remove("a.json", reason="Wrong", confirm=True)),
        ("cancelled", TypeError, lambda site: site.cancellable(lambda what: False).find("ms")),
    ],
)
def test_a_fault_in_the_callers_function_is_not_ours(opened, argument, cause, call):
    error = refusal(call, opened)
    assert (error.code, error.details, type(error.__cause__)) == ("E4001", {"argument": argument}, cause)
    assert [one.input for one in opened.list()] == ["a.json"]


def test_progress_hears_each_step_and_swallows_no_error(opened):
    steps = []

    @contextmanager
    def progress(label, total):
        with suppress(Exception):
            yield steps.append

    site = kit.open(progress=progress)
    assert len(site.ingest("drop")) == sum(steps) == 2
    with pytest.raises(kit.KitError), site._progress("Work", 1):
        raise kit.KitError("E4005")
