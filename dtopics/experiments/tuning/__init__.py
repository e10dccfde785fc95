"""Choosing the number of topics: an experiment whose grid is that number and the seed."""
