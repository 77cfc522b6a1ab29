"""Builds the self-contained kit."""
