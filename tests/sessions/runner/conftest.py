from tests.sessions.runner.crashes import wait_for_tools  # noqa: F401
from tests.sessions.runner.shop import shop  # noqa: F401
