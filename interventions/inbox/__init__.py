"""The pages on which people work the queue: the inbox, storms and the team board."""
