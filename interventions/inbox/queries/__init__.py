"""The queries behind the inbox and the team board. None costs more as the queue grows."""
