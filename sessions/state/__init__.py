"""Pure folds of the log: what is going on, and what the model has been told."""
