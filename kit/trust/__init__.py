"""The trust root, and the signature schemes that are checked against it."""
