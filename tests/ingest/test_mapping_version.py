"""A store maps its originals again only if the mapping's version is new to it."""

from blake3 import blake3

from bench.format_inputs import WRITERS
from kit.ingest import pipeline
from kit.model.arrival import Arrival
from kit.model.record import MAPPING_VERSION
from tests.formats.reading import sample
from tests.judging import rules
from tests.site import ROOT

FINGERPRINTS = {1: "2ee21efaa97dd7b6", 2: "2ee21efaa97dd7b6", 3: "2ee21efaa97dd7b6"}


def test_other_records_come_with_another_mapping_version():
    documents = [sample(name, 12).encode() for name in sorted(WRITERS)]
    documents += [path.read_bytes() for path in sorted((ROOT / "samples" / "acme").glob("*x.json"))]
    hashes = [pipeline.verdict_for(Arrival("sbom", data), rules()).result.output.output_hash for data in documents]

    assert blake3(" ".join(hashes).encode()).hexdigest(8) == FINGERPRINTS[MAPPING_VERSION]
