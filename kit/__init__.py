"""Verify, normalize, store and search SBOMs and scan reports, offline."""

__version__ = "0.1.0"
