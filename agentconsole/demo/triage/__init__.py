"""Three tiers of one policy: resume by rule, wait for a doctor, hand over at once."""
