import select

import pytest

from tests.documents import bulky
from tests.site import Site

DOCUMENTS = 56


@pytest.fixture(scope="session")
def delivery(tmp_path_factory):
    """A folder that takes workers and several commits, with the output of a run that nothing disturbed."""
    source = Site(tmp_path_factory.mktemp("delivery"))
    for number in range(DOCUMENTS):
        source.write(f"{number:02}.json", bulky(number, components=300, padding=3_000_000))
    return source.drop, source.ingest("--jobs", "2")


def start_and_stall(site, folder, *options):
    """A run that has made its first commit, and can get no further until its output is read."""
    process = site.start("ingest", folder, "--json", "--jobs", "2", *options, pipesize=4096)
    assert select.select([process.stdout], [], [], 120)[0]
    return process
