import pytest

from tests.portable.kits import DEMO_ROOT, SAMPLES, BuiltKit, verdicts
from tests.site import Site


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Builds a kit from the checkout, into a path with a space and an accent."""

    def build(*options):
        site = Site(tmp_path_factory.mktemp("kit"))
        built = site.json("build", "clé USB/kit", *options)
        assert built.status == 0, built
        return BuiltKit(site.folder / "clé USB" / "kit", site.folder / "cache é", site.drop)

    return build


@pytest.fixture(scope="session")
def kit(build):
    return build("--trust-root", DEMO_ROOT)


@pytest.fixture(scope="session")
def expected(tmp_path_factory):
    """The checkout's verdicts on the samples."""
    done = Site(tmp_path_factory.mktemp("expected")).json("ingest", SAMPLES, "--trust-root", DEMO_ROOT)
    assert "verified" in done.outcomes.values()
    return verdicts(done)
