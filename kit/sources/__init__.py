"""Finds documents and their side files, and reads them."""
