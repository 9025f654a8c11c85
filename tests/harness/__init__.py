"""Fixtures and the real servers behind them. conftest.py loads every module here."""
