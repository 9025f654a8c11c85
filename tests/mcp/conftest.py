from tests.mcp.bank import bank, running_bank  # noqa: F401
