"""One SQLite file that holds originals, records, verdicts and the index."""
