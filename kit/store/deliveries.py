"""What was sent to which target."""

TABLES: list[str] = []
