"""Downloads advisory feeds, on the connected side."""
