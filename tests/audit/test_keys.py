import pytest

from agentconsole.audit import keys, rotation
from agentconsole.audit.chain import record
from agentconsole.audit.models import Entry
from agentconsole.audit.verification import verify
from agentconsole.sdk.errors import SetupError


@pytest.fixture
def use_keys(db, settings):
    def use(secret, *older):
        settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = secret, list(older)
        settings.CONFIG = settings.CONFIG.model_copy(update={"secret_key": secret})

    use("first")
    record("thing.done", by=None)
    return use


def test_a_process_with_another_key_refuses_to_start_or_to_write(use_keys):
    use_keys("another")
    with pytest.raises(SetupError, match="same AGENTCONSOLE_SECRET_KEY"):
        keys.check_key()
    with pytest.raises(SetupError):
        record("thing.done", by=None)


def test_after_two_rotations_the_newest_key_alone_verifies_everything(use_keys, visitors):
    for new, old in (("second", "first"), ("third", "second")):
        use_keys(new, old)
        record("thing.done", by=None)
        assert visitors.command("audit", "rotate-key").exit_code == 0
        record("thing.done", by=None)

    use_keys("third")
    assert visitors.command("audit", "verify").stdout == "The chain is whole: 7 entries.\n"
    assert Entry.objects.values("key_id").distinct().count() == 3
    use_keys("second")
    assert "another secret key" in visitors.command("audit", "verify").stderr


def test_rotating_to_the_same_key_says_what_to_set(use_keys, visitors):
    assert "AGENTCONSOLE_OLD_SECRET_KEYS" in visitors.command("audit", "rotate-key").stderr


@pytest.mark.parametrize("action", ["thing.done", "audit.key_rotated"])
def test_a_retired_key_can_add_nothing_that_verifies(use_keys, action):
    use_keys("second", "first")
    rotation.rotate_to("second")
    use_keys("second")
    record(action, by=None, signed_with=keys.ChainKey.derived_from("first"))
    assert verify().broken_at == 3


def test_a_generated_key_is_replaced_in_its_file_even_after_a_crash(use_keys, tmp_path):
    path = tmp_path / "secret-key"
    path.write_text("first")
    rotation.rotate_file(path)
    use_keys(path.read_text())
    assert path.stat().st_mode & 0o777 == 0o600

    path.with_suffix(".new").write_text("committed, and then the power failed")
    rotation.rotate_to("committed, and then the power failed")
    rotation.rotate_file(path)

    use_keys(path.read_text())
    assert (verify().fault, verify().head_seq) == ("", 3)
