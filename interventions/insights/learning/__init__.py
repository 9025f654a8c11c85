"""What history says about rules: which to add, and what a draft would have done."""
