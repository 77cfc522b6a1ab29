import pytest

from tests.report.deliveries import delivered


@pytest.fixture(scope="session")
def reported(tmp_path_factory):
    """A site with `report.html`. Tests leave its store as it is."""
    return delivered(tmp_path_factory.mktemp("reported"))
