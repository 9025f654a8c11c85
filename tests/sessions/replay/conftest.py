import pytest

from agentconsole.testing import open_console


@pytest.fixture
def kit(db, tmp_path):
    """The public test kit, on the tests' database. `kit.rule(...)` replaces the policy."""
    with open_console(own_database=False) as console:

        def rule(then, **keys):
            lines = [f"{key} = {value!r}" for key, value in {"then": then, **keys}.items()]
            file = tmp_path / "policy.toml"
            file.write_text("\n".join(["[[rule]]", "name = 'only'", *lines]))
            console.load_policy(file)

        console.rule = rule
        yield console
