"""Why people are asked, and how they can be asked less."""
