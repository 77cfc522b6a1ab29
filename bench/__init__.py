"""Benchmarks: each module here with a `rows(bench)` function is one suite."""
