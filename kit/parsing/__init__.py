"""Bytes into values, within limits: JSON, XML, YAML, compression, dates and envelopes."""
