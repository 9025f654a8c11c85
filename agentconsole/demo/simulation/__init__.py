"""Invented customers and simulated reviewers, who really run the demo's agents."""
