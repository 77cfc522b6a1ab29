"""Runs in one process share nothing."""

import hashlib
import io
import os
import pickle
import zipfile
from concurrent.futures import ThreadPoolExecutor

import kit
from kit.ingest import batch
from kit.sources.walk import discover
from tests.documents import cyclonedx
from tests.site import Site, as_bytes, sign

BOM = as_bytes(cyclonedx())


def opened(site):
    return kit.open(site.store, trust_root=site.root if site.root.exists() else None, jobs=1)


def outcomes(verdicts):
    return {one.input: one.error.code if one.error else one.result.output.provenance.verified for one in verdicts}


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def test_a_large_checksum_list_is_read_anew(site):
    key, api = site.trust(), opened(site)
    for document in BOM + b" ", BOM + b"\n":
        site.write("a.json", document)
        site.write("SHA256SUMS", f"{hashlib.sha256(document).hexdigest()}  a.json\n" + "# padding\n" * 3000, key)

        assert outcomes(api.ingest(site.drop)) == {"a.json": True}


def test_a_zip_is_read_anew_though_its_size_and_date_are_the_same(site):
    for name, end in ("a.json", b" "), ("b.json", b"\n"):
        path = site.write("drop.zip", zipped({name: BOM + end}))
        os.utime(path, (1, 1))

        assert outcomes(opened(site).ingest(site.drop)) == {f"drop.zip!/{name}": False}


def test_two_sites_in_two_threads_each_go_by_their_own_root(tmp_path):
    sites = [Site(tmp_path / name) for name in "ab"]
    keys = [site.trust() for site in sites]
    members = {}
    for number in range(40):
        members[f"{number}.json"] = document = BOM + b" " * number
        members[f"{number}.json.sig"] = sign(keys[number % 2], document)
    path = sites[0].write("drop.zip", zipped(members))

    with ThreadPoolExecutor(2) as threads:
        seen = list(threads.map(lambda site: [outcomes(opened(site).ingest(path)) for _ in range(3)], sites))

    for own, runs in enumerate(seen):
        assert runs == [{f"drop.zip!/{n}.json": n % 2 == own or "E2003" for n in range(40)}] * 3


def test_a_spawned_worker_can_be_given_a_judge_that_was_used(site):
    site.write("drop.zip", zipped({"a.json": BOM}), site.trust())
    site.write("open.zip", zipped({"b.json": BOM}))
    rules = opened(site).rules()
    task = batch._Task(discover([str(site.drop)], (), (), rules.authority.policy), {})
    judge = batch._Judge(rules)
    first = judge(task)
    copy = pickle.loads(pickle.dumps(judge))

    assert copy(pickle.loads(pickle.dumps(task))) == first
    assert outcomes(one.verdict for one in first[1]) == {"drop.zip!/a.json": True, "open.zip!/b.json": False}
    judge.reader.close()
    copy.reader.close()
