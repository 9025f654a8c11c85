"""The pages of the inbox and the team board."""
