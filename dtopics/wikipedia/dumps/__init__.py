"""Wikimedia dumps: finding, downloading and reading them, and joining articles into pairs."""
