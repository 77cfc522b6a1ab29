"""Readers: bytes in, a normalized record out."""
