"""How much time and memory dtopics takes."""
