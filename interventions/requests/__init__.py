"""Opens, decides, modifies and closes requests."""
