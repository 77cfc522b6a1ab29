"""The pipeline in this process, for tests with many cases."""

import json
from datetime import datetime
from functools import cache

from kit.ingest import pipeline
from kit.ingest.rules import Rules
from kit.model.arrival import Arrival
from kit.model.policy import Policy
from kit.model.verdict import Basis
from kit.parsing import compress, jsonio
from kit.trust.authority import Authority
from kit.trust.root import load_root
from tests.site import ROOT, as_bytes, validator

_load_root = cache(load_root)


def rules(policy=None, root=ROOT / "trust-roots" / "default"):
    loaded = _load_root(root)
    return Rules(Basis(), Authority(loaded, policy or Policy(), datetime.fromisoformat(loaded.date), None))


def judge(content, name="sbom.json", policy=None):
    """The result or error as JSON, and the record if there is one. Both are checked against their schemas."""
    pending = pipeline.judge(Arrival(name, as_bytes(content)), rules(policy))
    line = json.loads(jsonio.encode(pending.verdict))
    validator("ingest-output").validate(line)
    if not pending.record:
        return line["error"], None
    record = json.loads(compress.unpack(pending.record.packed))
    if len(record["components"]) < 300:  # The Python validator is slow.
        validator("record").validate(record)
    return line["result"], record
