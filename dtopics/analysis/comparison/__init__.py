"""Comparing the topics of groups of documents: by language, by metadata and over time."""
