from concurrent.futures import ThreadPoolExecutor

import pytest

from agentconsole.config import Config
from agentconsole.sdk.errors import SetupError
from agentconsole.settings import home, stores


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("AGENTCONSOLE_LEASE_SECONDS", "soon"),
        ("AGENTCONSOLE_LEASE_SECONDS", "nan"),
        ("AGENTCONSOLE_MAX_BODY_BYTES", "-1"),
        ("AGENTCONSOLE_PUBLIC_URL", "console.example.com"),
        ("AGENTCONSOLE_PUBLIC_URL", "https://example.com/console"),
        ("AGENTCONSOLE_CUSTOMER_ORIGINS", "https://shop.example,*"),
        ("DATABASE_URL", "mysql://user:hunter2@host/name"),
        ("DATABASE_URL", "postgres://user:hunter2/x@host/name"),
        ("REDIS_URL", "localhost:6379"),
        ("REDIS_URL", "redis://:hunter2@host?ssl_ca_certs=/ca.pem"),
        ("REDIS_URL", "rediss://:hunter2@host?ssl_cert_reqs=requird"),
    ],
)
def test_a_wrong_variable_is_named_and_its_value_is_not_repeated(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)

    with pytest.raises(SetupError, match=f"^{variable} is wrong") as refusal:
        Config.read()
    assert "hunter2" not in str(refusal.value)


def test_values_as_people_type_them_are_tidied(monkeypatch):
    monkeypatch.setenv("AGENTCONSOLE_PUBLIC_URL", " HTTPS://Console.Example.com:443/\r")
    monkeypatch.setenv("AGENTCONSOLE_CUSTOMER_ORIGINS", "https://a.example/, http://b.example:81,")
    monkeypatch.setenv("AGENTCONSOLE_LOG_LEVEL", "DEBUG")
    monkeypatch.setenv("AGENTCONSOLE_CONCURRENCY", "")

    config = Config.read()

    assert config.public_url == "https://console.example.com"
    assert config.customer_origins == ["https://a.example", "http://b.example:81"]
    assert (config.log_level, config.concurrency) == ("debug", 256)


def test_processes_that_start_together_get_one_private_key(tmp_path):
    config = Config(home=tmp_path / "new" / "home")

    with ThreadPoolExecutor(8) as threads:
        keys = set(threads.map(home.secret_key, [config] * 8))

    assert len(keys) == 1
    assert len(keys.pop()) >= 50
    assert [(p.name, p.stat().st_mode & 0o777) for p in config.home.iterdir()] == [
        ("secret-key", 0o600)
    ]


def test_a_home_that_cannot_be_made_says_which_variable_to_set(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(SetupError, match="Set AGENTCONSOLE_HOME"):
        home.secret_key(Config(home=tmp_path / "file"))


def test_a_mail_url_sets_the_server_and_its_encryption():
    mail = stores.email(Config(email_url="smtp+tls://bot%40shop:p%2Fw@mail.example"))

    assert (mail["EMAIL_HOST"], mail["EMAIL_PORT"]) == ("mail.example", 587)
    assert (mail["EMAIL_HOST_USER"], mail["EMAIL_HOST_PASSWORD"]) == ("bot@shop", "p/w")
    assert (mail["EMAIL_USE_TLS"], mail["EMAIL_USE_SSL"]) == (True, False)
