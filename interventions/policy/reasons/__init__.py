"""The ready-made reasons that reviewers choose from when they reject a call."""
