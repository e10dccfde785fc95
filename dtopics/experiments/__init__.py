"""Grids of models and word vectors: from a config file to tables, tests and plots."""
