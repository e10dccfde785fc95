"""How good the topics, matches and word vectors are."""
