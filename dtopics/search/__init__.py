"""Search and match: the documents closest to a text, or to each document of a collection."""
