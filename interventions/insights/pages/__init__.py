"""The Insights page, and the fragments that the inbox, the board and the editor include."""
