"""A stored document, written again in another format or as it was received."""
