"""Benchmarks, studies and tools that are no part of the package. README.md lists them."""
