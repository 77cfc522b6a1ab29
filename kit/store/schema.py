"""The store's tables. A change to the evidence after a release needs a new `FORMAT_VERSION` and a migration."""

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"IKit")

EVIDENCE = {
    # Originals, side files and signed archives, compressed, once each. Rejected ones too, for `recheck` and bundles.
    # A negative size marks bytes that `store check` found damaged: the next arrival of them takes their place.
    "blobs": "(hash TEXT NOT NULL UNIQUE, size INTEGER NOT NULL, packed BLOB NOT NULL)",
    # What many runs share, as JSON. `basis` has no date.
    "rules": "(id INTEGER PRIMARY KEY, basis BLOB NOT NULL, policy BLOB NOT NULL, root_outline BLOB NOT NULL)",
    # `summary` is null until the run has finished. The history has its verdicts up to the id `chained`.
    # `rules_crc` covers its rules and its date, which each of its verdicts shows.
    "runs": """(
        id INTEGER PRIMARY KEY,
        rules INTEGER NOT NULL REFERENCES rules,
        as_of TEXT,
        rules_crc INTEGER NOT NULL,
        kind TEXT NOT NULL,
        label TEXT,
        chained INTEGER NOT NULL DEFAULT 0,
        summary BLOB)""",
    # The files that a run set out to ingest, compressed, until they have all been. It got through the first `done`.
    "unfinished": "(run INTEGER PRIMARY KEY REFERENCES runs, done INTEGER NOT NULL, files BLOB NOT NULL)",
    # A run adds a verdict only where it differs from the one before in more than the run's basis.
    "verdicts": """(
        id INTEGER PRIMARY KEY,
        run INTEGER NOT NULL REFERENCES runs,
        crc INTEGER NOT NULL,
        line BLOB NOT NULL,
        arrival INTEGER)""",
    # `hash` is that of `link`, which holds the hashes of the entry before and of `content`.
    "history": """(
        number INTEGER PRIMARY KEY,
        kind TEXT NOT NULL,
        hash TEXT NOT NULL,
        link BLOB NOT NULL,
        content BLOB NOT NULL)""",
    # A name with particular bytes and side files, which `hashes` lists. `run` is the last that judged it.
    # `is_postdated` says that the document's own date then lay in the future.
    # The columns from `input` on repeat parts of its verdict, so that questions need not decode that.
    "arrivals": """(
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT NOT NULL,
        hashes BLOB,
        first_run INTEGER NOT NULL REFERENCES runs,
        run INTEGER NOT NULL REFERENCES runs,
        verdict INTEGER NOT NULL REFERENCES verdicts,
        is_postdated INTEGER NOT NULL DEFAULT 0,
        input TEXT NOT NULL,
        hash TEXT,
        trace_id TEXT,
        status TEXT NOT NULL,
        error_code TEXT,
        provenance BLOB,
        UNIQUE (input, key))""",
    # `target` is a hash, since the store holds no host name. `item` is what that kind of target takes as one delivery.
    "deliveries": """(
        target TEXT NOT NULL,
        item TEXT NOT NULL,
        hash TEXT NOT NULL,
        state TEXT NOT NULL,
        project TEXT,
        version TEXT,
        earlier_import TEXT,
        receipt TEXT,
        PRIMARY KEY (target, item))""",
    # Each feed's latest snapshot. The tables below name it by `entry`, that of the history which added it.
    "feeds": "(name TEXT PRIMARY KEY, entry INTEGER NOT NULL, body BLOB NOT NULL)",
    # Its records as they came, compressed in batches, for a later kit that reads more in them.
    "feed_originals": """(
        feed INTEGER NOT NULL,
        number INTEGER NOT NULL,
        packed BLOB NOT NULL,
        PRIMARY KEY (feed, number))""",
    "feed_records": """(
        feed INTEGER NOT NULL,
        id TEXT NOT NULL,
        body BLOB NOT NULL,
        PRIMARY KEY (feed, id)) WITHOUT ROWID""",
    # Each record's id, aliases and CVEs, in upper case.
    "feed_names": """(
        feed INTEGER NOT NULL,
        name TEXT NOT NULL,
        id TEXT NOT NULL,
        PRIMARY KEY (feed, name, id)) WITHOUT ROWID""",
    # What a record says about a package. `since` is the entry of the history at which `ranges` last changed.
    "feed_entries": """(
        feed INTEGER NOT NULL,
        ecosystem TEXT NOT NULL,
        name TEXT NOT NULL,
        release TEXT NOT NULL,
        id TEXT NOT NULL,
        ranges INTEGER NOT NULL,
        body BLOB NOT NULL,
        since INTEGER NOT NULL,
        PRIMARY KEY (feed, ecosystem, name, release, id)) WITHOUT ROWID""",
    "settings": "(name TEXT PRIMARY KEY, value BLOB NOT NULL)",
    # Derived, but a rebuild keeps a record whose original is damaged or can no longer be read.
    "records": "(hash TEXT NOT NULL UNIQUE, output_hash TEXT NOT NULL, packed BLOB NOT NULL)",
}

DERIVED = {
    # Every document that was ever accepted. An id is never used again.
    "documents": """(
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        hash TEXT NOT NULL UNIQUE,
        is_inventory INTEGER NOT NULL,
        is_empty INTEGER NOT NULL,
        is_partial INTEGER NOT NULL,
        has_findings INTEGER NOT NULL,
        reader TEXT NOT NULL,
        crc INTEGER NOT NULL,
        summary BLOB NOT NULL)""",
    # The product and release that a document states, if it states one.
    "products": "(document INTEGER PRIMARY KEY REFERENCES documents, name TEXT NOT NULL, version TEXT)",
    # The same for bytes that were rejected, where they could be read that far.
    "rejected_releases": "(hash TEXT PRIMARY KEY, name TEXT NOT NULL, version TEXT)",
    # Each distinct package once: a component of a record without its ref, as JSON.
    "packages": "(id INTEGER PRIMARY KEY, crc INTEGER NOT NULL, body BLOB NOT NULL)",
    "package_names": "(name TEXT NOT NULL, package INTEGER NOT NULL, PRIMARY KEY (name, package)) WITHOUT ROWID",
    # Each licence that any package states. Most terms are none, and this spares them a look at every package.
    "licenses": "(text TEXT PRIMARY KEY) WITHOUT ROWID",
    # The CPEs, hashes or licences of the packages from `start` to before `stop`: see `marks.py`.
    "marks": """(
        kind TEXT NOT NULL,
        start INTEGER NOT NULL,
        stop INTEGER NOT NULL,
        crc INTEGER NOT NULL,
        lines BLOB NOT NULL,
        PRIMARY KEY (kind, start))""",
    # A package and a document that holds it, as one number: see `occurrences.py`.
    "occurrences": "(key INTEGER PRIMARY KEY)",
    # A document's packages in order, and the position of each one's parent: see `rows.py`.
    "contents": """(
        document INTEGER PRIMARY KEY REFERENCES documents,
        present INTEGER NOT NULL,
        packages BLOB NOT NULL,
        parents BLOB NOT NULL)""",
    # `position` is that of the finding's package in the document's contents.
    "findings": """(
        document INTEGER NOT NULL,
        number INTEGER NOT NULL,
        position INTEGER NOT NULL,
        body BLOB NOT NULL,
        PRIMARY KEY (document, number)) WITHOUT ROWID""",
    # What a document answers to when a link names it, in the plain form.
    "serials": "(serial TEXT NOT NULL, document INTEGER NOT NULL, PRIMARY KEY (serial, document)) WITHOUT ROWID",
    # `position` is that of the link's own end in the document's contents, or null for the document as a whole.
    "links": """(
        document INTEGER NOT NULL,
        number INTEGER NOT NULL,
        position INTEGER,
        body BLOB NOT NULL,
        PRIMARY KEY (document, number)) WITHOUT ROWID""",
    # Each id and alias of a finding, in upper case. `statements` has the same for those with a VEX status.
    # `product_keys` has what a CSAF advisory's statement calls its product.
    **dict.fromkeys(
        ("finding_names", "statements", "product_keys"),
        """(
        name TEXT NOT NULL,
        document INTEGER NOT NULL,
        number INTEGER NOT NULL,
        PRIMARY KEY (name, document, number)) WITHOUT ROWID""",
    ),
}

IS_UNDECIDED = """instr(body, CAST('"status":"under_investigation"' AS BLOB))"""
"""Of a finding. A query must spell it as the index does."""

_INDEXES = {
    "verdicts_by_run": ("verdicts", "(run)"),
    "verdicts_by_arrival": ("verdicts", "(arrival)"),
    "open_runs": ("runs", "(id) WHERE summary IS NULL"),
    "history_by_kind": ("history", "(kind)"),
    "unread_files": ("arrivals", "(input) WHERE status = 'unread'"),
    "arrivals_by_hash": ("arrivals", "(hash, status)"),
    "arrivals_by_trace_id": ("arrivals", "(trace_id)"),
    "rejections": ("arrivals", "(input) WHERE status = 'rejected'"),
    "deliveries_by_project": ("deliveries", "(target, project, version) WHERE project IS NOT NULL"),
    "documents_by_traits": ("documents", "(is_inventory, is_empty, is_partial, has_findings)"),
    "products_by_name": ("products", "(name, version)"),
    "product_keys_by_statement": ("product_keys", "(document, number)"),
    "undecided_findings": ("findings", f"(document, position) WHERE {IS_UNDECIDED}"),
    "packages_by_crc": ("packages", "(crc)"),
}

_TRIGGERS = {
    # A freed id goes to another package. In the file, this rule also holds for a kit that knows no marks.
    "marks": "marks_go_with_packages AFTER DELETE ON packages BEGIN DELETE FROM marks; END",
}


def statements(tables: dict[str, str]) -> list[str]:
    """What creates those of the tables, and of their indexes and triggers, that are not there."""
    indexes = ((name, table, columns) for name, (table, columns) in _INDEXES.items() if table in tables)
    return [
        *(f"CREATE TABLE IF NOT EXISTS {name} {columns}" for name, columns in tables.items()),
        *(f"CREATE INDEX IF NOT EXISTS {name} ON {table} {columns}" for name, table, columns in indexes),
        *(f"CREATE TRIGGER IF NOT EXISTS {trigger}" for table, trigger in _TRIGGERS.items() if table in tables),
    ]
