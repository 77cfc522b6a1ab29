"""The store's tables. Any change after a release needs a new `FORMAT_VERSION` and a migration."""

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"IKit")

TABLES = [
    # Originals, side files and signed archives, compressed, once each. Rejected ones too, for `recheck` and bundles.
    # A negative size marks bytes that `store check` found damaged: the next arrival of them takes their place.
    "CREATE TABLE blobs (hash TEXT NOT NULL UNIQUE, size INTEGER NOT NULL, packed BLOB NOT NULL)",
    # Every document that was ever accepted. An id is never used again, so stale index rows match nothing.
    """CREATE TABLE documents (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        hash TEXT NOT NULL UNIQUE,
        output_hash TEXT NOT NULL,
        format TEXT NOT NULL,
        subject_name TEXT,
        subject_version TEXT,
        component_count INTEGER NOT NULL,
        vulnerability_count INTEGER NOT NULL,
        inventory INTEGER NOT NULL,
        reader TEXT NOT NULL,
        digest BLOB NOT NULL,
        digest_crc INTEGER NOT NULL)""",
    "CREATE TABLE records (document INTEGER PRIMARY KEY REFERENCES documents, packed BLOB NOT NULL)",
    # A name with particular bytes and side files. The columns from `verdict` on are those of its latest verdict.
    """CREATE TABLE arrivals (
        id INTEGER PRIMARY KEY,
        input TEXT NOT NULL,
        evidence_hash TEXT NOT NULL,
        hash TEXT,
        trace_id TEXT NOT NULL,
        evidence BLOB,
        verdict INTEGER NOT NULL REFERENCES verdicts,
        error_code TEXT,
        provenance BLOB,
        UNIQUE (input, evidence_hash))""",
    "CREATE INDEX arrivals_by_hash ON arrivals (hash)",
    "CREATE INDEX rejections ON arrivals (input) WHERE error_code IS NOT NULL",
    # The values are JSON. `summary` is null until the run has finished.
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY,
        basis BLOB NOT NULL,
        policy BLOB NOT NULL,
        root_outline BLOB NOT NULL,
        summary BLOB)""",
    """CREATE TABLE verdicts (
        id INTEGER PRIMARY KEY,
        run INTEGER NOT NULL REFERENCES runs,
        crc INTEGER NOT NULL,
        line BLOB NOT NULL)""",
    "CREATE INDEX verdicts_by_run ON verdicts (run)",
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL)",
]
