"""The launcher: from Wikipedia dumps to trained and evaluated models."""
