import pytest

from tests.documents import bulky
from tests.site import Site

DOCUMENTS = 48


@pytest.fixture(scope="session")
def delivery(tmp_path_factory):
    """A folder that takes workers and several commits, with the output of a run that nothing disturbed."""
    source = Site(tmp_path_factory.mktemp("delivery"))
    for number in range(DOCUMENTS):
        source.write(f"{number:02}.json", bulky(number, components=300, padding=3_000_000))
    return source.drop, source.ingest("--jobs", "2")
