"""One SQLite file: the evidence, and the rows that are derived from it. All SQL lives here."""
