"""Cross-lingual word vectors and the λ they give."""
