"""Tools for those who change and release dtopics."""
