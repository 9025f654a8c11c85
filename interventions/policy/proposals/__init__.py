"""Two people for a change: a saved policy is a proposal until another admin accepts it."""
