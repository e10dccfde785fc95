"""Measures of topic models and word vectors."""
