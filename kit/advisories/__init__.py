"""Matches packages against advisories. It reads no file and holds no state: a provider gives the entries."""
