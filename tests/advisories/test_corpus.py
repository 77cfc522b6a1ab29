"""Real documents against real records, held to findings that other matchers agree on."""

import json
import zipfile

import msgspec

from kit.model import purl
from kit.model.record import Record
from tests.advisories.feeds import Memory, matched
from tests.judging import judge
from tests.site import SHARED, needs_shared


def records():
    for path in sorted(SHARED.glob("advisories/osv/*/all.zip")):
        with zipfile.ZipFile(path) as archive:
            yield from map(archive.read, archive.namelist())


@needs_shared
def test_the_sure_findings_are_reported_and_the_certain_ones_are_known():
    feed = Memory(records())
    sure, known, reported, certain = set(), set(), set(), set()
    for line in map(json.loads, (SHARED / "advisories/expected.jsonl").read_text().splitlines()):
        path = line["path"]
        sure |= {(path, *finding) for finding in line["sure"]}
        known |= {(path, *finding) for finding in line["sure"] + line["possible"]}
        _, record = judge((SHARED / "corpus/real" / path).read_bytes(), path)
        for package in msgspec.convert(record, Record).packages() if record else ():
            stated = purl.parse(package.purl or "") or package
            for each in matched(package, feed):
                findings = {(path, stated.name.lower(), stated.version, advisory) for advisory in each.advisories}
                reported |= findings
                certain |= set() if each.uncertain else findings
    assert len(sure) > 3000
    assert len(sure & reported) >= 0.995 * len(sure), sorted(sure - reported)
    assert len(certain & known) >= 0.98 * len(certain), sorted(certain - known, key=str)
