import textwrap

import pytest

from interventions.policy import changes, files


@pytest.fixture
def rule(db):
    """Replaces the policy with one rule for outside refunds."""

    def save(toml):
        head = '[[rule]]\nname = "refunds"\ntool = "refund"\nagent = "billing"\noutside = true\n'
        changes.save(files.read_rules(head + textwrap.dedent(toml)), by="test")

    return save
