"""What the inbox and the team board show. No query grows with the queue."""
