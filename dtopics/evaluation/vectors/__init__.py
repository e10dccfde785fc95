"""Measures of word vectors: similarity, translation and neighbours."""
