"""Whether comparisons between groups and languages can be trusted."""
