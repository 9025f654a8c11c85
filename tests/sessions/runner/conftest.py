from tests.sessions.runner.shop import shop  # noqa: F401
