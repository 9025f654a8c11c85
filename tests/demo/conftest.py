import pytest

from agentconsole.demo import staff
from agentconsole.demo.agents import AGENTS, POLICY_FILES
from interventions.policy import changes
from interventions.policy.files import read_rules
from tests.harness.browser import settled
from tests.harness.demo import running_demo
from tests.harness.programs import free_port


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A real `agentconsole demo`, started amid the variables of a console that it must ignore."""
    folder = tmp_path_factory.mktemp("demo")
    closed = f"127.0.0.1:{free_port()}"
    variables = {
        "AGENTCONSOLE_HOME": str(folder / "real-home"),
        "AGENTCONSOLE_AGENTS": "not_a_module",
        "DATABASE_URL": f"postgres://nobody@{closed}/real",
        "REDIS_URL": f"redis://{closed}/0",
        "OPENAI_BASE_URL": f"http://{closed}/v1",
    }
    with running_demo(folder, "--history", "0", **variables) as running:
        yield running
    assert list(folder.iterdir()) == [folder / "log"], "the demo left something behind"


@pytest.fixture
def visit(demo, open_page):
    """`visit("doctor", "/inbox")` follows that person's printed link, then opens the path."""

    def visit(name, path=None, **options):
        page = settled(open_page(demo.url, demo.links[name], **options))
        if path:
            page.goto(path)
        return page

    return visit


@pytest.fixture
def examples(console, tmp_path, monkeypatch, settings):
    """The demo's agents, rules and people in the in-process console, with empty records."""
    monkeypatch.setenv("AGENTCONSOLE_HOME", str(tmp_path))
    settings.ROOT_URLCONF = "agentconsole.demo.urls"
    for agent in AGENTS:
        console.add(agent)
    staff.hire()
    changes.save([rule for path in POLICY_FILES for rule in read_rules(path.read_bytes())], by="t")
    return console
