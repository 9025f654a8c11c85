"""Budgets, which cap the sum of the amounts that an allow rule lets through."""
