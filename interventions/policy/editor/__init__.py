"""The pages on which admins read and change the policy."""
