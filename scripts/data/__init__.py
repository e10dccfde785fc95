"""Inputs that are made up, where real ones are too large or out of reach."""
