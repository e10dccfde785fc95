"""The vectors of a corpus's documents, from an encoder or from a column of the input."""
