"""Sends events to other programs and to Slack."""
