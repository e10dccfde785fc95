"""Questions put to a model: its topics, compare, search, match and export."""
