"""What can be checked of the containers and the units without running either."""

import re
import tomllib

import pytest
import yaml

from agentconsole.cli.frame import COMMANDS
from agentconsole.config import Config
from tests.harness.stack import ROOT

DEPLOY = ROOT / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
DRAIN_SECONDS = Config.model_fields["drain_seconds"].default


@pytest.mark.parametrize("name", ["web", "worker", "migrate"])
def test_a_container_runs_a_real_command_with_settings_that_are_accepted(name, monkeypatch):
    service = SERVICES[name]
    for variable, value in service["environment"].items():
        monkeypatch.setenv(
            variable, re.sub(r"\$\{\w+(?::-(.*)|.*)\}", lambda m: m[1] or "x", value)
        )

    config = Config.read()

    assert service["command"][0] in COMMANDS
    assert (DEPLOY / service["build"]["context"] / service["build"]["dockerfile"]).exists()
    assert all([config.public_url, config.secret_key, config.database_url, config.redis_url])
    assert int(service["stop_grace_period"].removesuffix("s")) > DRAIN_SECONDS


def test_the_images_context_has_all_that_the_wheel_is_built_from():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = project["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]
    needed += [project["project"]["readme"], *project["project"]["license-files"], "uv.lock"]

    assert {f"!{name}" for name in needed} <= set(
        (DEPLOY / "Dockerfile.dockerignore").read_text().split()
    )


@pytest.mark.parametrize("unit", sorted((DEPLOY / "systemd").iterdir()), ids=lambda unit: unit.name)
def test_a_unit_runs_a_real_command_and_lets_it_drain(unit):
    options = dict(re.findall(r"(?m)^(\w+)=(.*)$", unit.read_text()))

    assert options["ExecStart"].split()[1] in COMMANDS
    assert int(options["TimeoutStopSec"]) > DRAIN_SECONDS
