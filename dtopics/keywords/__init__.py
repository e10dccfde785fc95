"""Topics that are named in advance: from a user's keywords to a prior on the topics' words."""
