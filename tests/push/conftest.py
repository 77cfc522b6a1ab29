import shutil

import pytest

from tests.documents import cyclonedx
from tests.push.stand_in import KEY, standing_in
from tests.site import NO_WAIT, Site


@pytest.fixture
def target():
    with standing_in() as stand_in:
        yield stand_in


@pytest.fixture(scope="session")
def stores(tmp_path_factory):
    """By the number of products in them."""
    site, made = Site(tmp_path_factory.mktemp("stores")), {}
    for products in ["gateway"], ["ledger", "portal"]:
        for product in products:
            site.write(f"{product}.json", cyclonedx(product))
        assert site.ingest().status == 0
        count = len(list(site.drop.iterdir()))
        made[count] = shutil.copy(site.store, site.folder / f"{count}.db")
    return made


@pytest.fixture
def sender(site, stores):
    """Gives a function that puts a store with that many products in the site."""
    (site.folder / "key").write_text(KEY + "\n")
    site.policy(NO_WAIT)
    return lambda products=1: shutil.copy(stores[products], site.store)
