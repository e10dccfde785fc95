"""What a model says of its documents: comparisons of groups, figures and tables."""
