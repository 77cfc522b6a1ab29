import pytest
from hypothesis import settings

from tests.inventory.deliveries import Deliveries
from tests.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def vendors(tmp_path):
    return Deliveries(tmp_path)
