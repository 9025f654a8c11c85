"""Which sessions will soon need a person, and who has reserved them."""
