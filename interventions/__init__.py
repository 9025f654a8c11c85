"""Interrupts, the decisions that end them, and the queue in which they wait."""
