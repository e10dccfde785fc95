"""Codes: each document's place among the others, as words of a language that all of them share."""
