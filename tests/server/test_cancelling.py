"""A search ends when its client has gone or the service stops. The searches here would otherwise never end."""

import os
import time

import pytest

from tests.documents import cyclonedx
from tests.server.serving import answer_on, serving
from tests.site import ROOT

ENDLESS = """
import os, tempfile, time
from kit.inventory.find import Search

real = Search.matches

def matches(search):
    if (how := search._query.version) not in ("1", "2", "3"):
        yield from real(search)
        return
    os.close(tempfile.mkstemp(".started", dir=".")[0])
    while how == "1":
        search._view.read(lambda db: None)
    if how == "2":
        query = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
        search._view.read(lambda db: search._view._store._db.execute(query).fetchall())
    while True:
        time.sleep(0.01)
        yield None

Search.matches = matches
"""
KINDS = pytest.mark.parametrize("how", [1, 2, 3], ids=["many reads", "one statement", "many matches"])


def with_endless_searches(site):
    (site.folder / "sitecustomize.py").write_text(ENDLESS)
    return serving(site, PYTHONPATH=f"{ROOT}{os.pathsep}{site.folder}")


def occupy_every_reader(site, server, how):
    searches = [server.start("GET", f"/v1/find?term=ms&version={how}") for _ in range(6)]
    deadline = time.monotonic() + 60
    while len(list(site.folder.glob("*.started"))) < 4:
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return searches


@KINDS
def test_abandoned_searches_block_neither_searches_nor_uploads(site, how):
    with with_endless_searches(site) as server:
        for search in occupy_every_reader(site, server, how):
            search.close()
        assert server.ask("GET", "/v1/find?term=ms").status == 200
        assert server.put(cyclonedx()).status == 201


@KINDS
def test_a_second_signal_ends_the_searches_and_the_service(site, how):
    with with_endless_searches(site) as server:
        searches = occupy_every_reader(site, server, how)
        server.process.terminate()
        while server.ask("GET", "/health").status == 200:
            time.sleep(0.02)
        server.process.terminate()
        assert [answer_on(search).refusal for search in searches] == [(503, "E1004")] * 6
        assert server.process.wait(timeout=20) == 0
