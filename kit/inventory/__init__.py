"""Answers from the store: `find`, `diff` and what they could not see."""
