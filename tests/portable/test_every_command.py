"""Each command that `--help` lists does its work from a built kit."""

import click
import pytest

from kit.cli.main import cli
from kit.hashing import b3
from tests.csaf import advisory, flaw, product
from tests.feeds.test_fetch import mirror  # noqa: F401
from tests.inventory import advised
from tests.inventory.advised import CVE, npm
from tests.site import as_bytes, new_key, public_pem
from tests.store.test_migration import STORE as FORMAT_1

GONE = advised.product("gone", npm("lib"))
SIGNING, ROOT = "--root-key root.key", "--trust-root root"
# Each with a part of what it prints.
STEPS = [
    (f"trust init root {SIGNING}", "root"),
    (f"trust add root acme.pub birch.pub {SIGNING}", "acme"),
    (f"trust revoke root birch.pub {SIGNING}", "birch"),
    (f"trust renew root {SIGNING}", "root"),
    (f"trust rotate root {SIGNING} --new-root-key next.key", "root"),
    ("trust list root", "acme"),
    (f"verify {ROOT}", "b3:"),
    (f"ingest drop/in {ROOT}", "csaf.json"),
    (f"feed add drop/ours.json --name ours {ROOT}", "ours"),
    ("feed fetch fetched --mirror {mirror} --feed kev --allow-plain-http", "kev"),
    (f"feed add fetched {ROOT}", "kev"),
    ("feed list", "ours"),
    ("list", "gateway"),
    ("list --store old.db", "portal"),
    ("show gateway@1.0", "lib"),
    ("find lib", "gateway"),
    ("scan", "CVE-2031-10001"),
    ("diff gateway", "1.1"),
    ("quality", "gateway"),
    (f"triage set {CVE} --product gateway --status not_affected --reason unused", CVE),
    ("triage list", "unused"),
    ("triage export --output triage.json", "triage.json"),
    ("triage undo 4", "4"),
    ("product retire gateway --older", "gateway"),
    ("product restore gateway", "gateway"),
    ("product rename gateway door", "door"),
    ("product list", "door"),
    ("history", "rename"),
    ("export door@1.0 --format spdx-json", "SPDXRef"),
    ("export --accepted --output released", "released"),
    ("feedback --output notes", "notes"),
    ("report --output site.html", "site.html"),
    ("store dismiss empty.json --reason unused", "empty.json"),
    ("store remove gone --reason unused", "gone"),
    (f"store restore {b3(as_bytes(GONE))}", "b3:"),
    (f"store merge site.db --store central.db {ROOT}", "csaf.json"),
    (f"recheck {ROOT}", "summary"),
    ("store check", "b3:"),
    ("feed remove ours", "ours"),
    ("trust reset root", "root"),
    ("explain E4004", "limit"),
    ("bundle create --output help.zip --store refused.db", "help.zip"),
    ("bundle show help.zip", "E2008"),
    ("bundle replay help.zip", "E2008"),
]
APART = {"serve", "push", "build"}
"""`test_kit.py` runs the first two, and a kit builds no other."""


def commands(group=cli, above=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield from commands(command, f"{name} ") if isinstance(command, click.Group) else [above + name]


def test_no_command_is_left_out():
    assert {name for name in commands() if not any(f"{line} ".startswith(f"{name} ") for line, _ in STEPS)} == APART


@pytest.mark.builds
def test_each_works_from_the_kit(kit, site, mirror):  # noqa: F811
    for version in "1.0", "1.1":
        site.write(f"in/{version}.json", advised.product("gateway", npm("lib"), version=version))
    site.write("in/gone.json", GONE)
    site.write("in/empty.json", advised.product("empty"))
    site.write("in/csaf.json", advisory(flaw(known_affected=["p"]), full_product_names=[product("p", "lib")]))
    site.write("ours.json", advised.flaw())
    (site.folder / "old.db").write_bytes(FORMAT_1)
    for name in "acme", "birch":
        (site.folder / f"{name}.pub").write_bytes(public_pem(new_key()))
    site.ingest("--store", "refused.db", path=site.write("gone.json", GONE | {"components": 7}))

    for line, part in STEPS:
        done = kit(*line.format(mirror=mirror.url).split(), "--json", folder=site.folder, INGEST_KIT_STORE="site.db")
        assert (done.status, part in done.text) == (0, True), (line, done)
    assert "from a checkout" in kit("build", "another", "--json", folder=site.folder).error["remedy"]
