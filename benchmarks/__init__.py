"""Measures agentconsole beside LangGraph and DBOS. Run it with `make bench`."""
