"""Turns people's decisions into test cases, and puts those to an agent or a second opinion."""
