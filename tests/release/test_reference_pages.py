"""The reference pages say what the code does."""

import re

from agentconsole.api import api
from sessions.log.events import TYPES
from tests.harness.manual import DOCS, defined_by, read_page, samples
from tests.release.test_public_surface import variables


def test_every_setting_is_listed_with_its_default():
    rows = re.findall(r"(?m)^\| `(\w+)` \| `?(.*?)`? ?\|.+\|$", read_page("settings"))

    assert dict(rows) == {
        name: "" if field.default in ("", []) else str(field.default)
        for name, field in variables().items()
    }


def test_the_api_page_names_real_routes_and_every_event():
    page = read_page("api")
    real = {
        (method.upper(), re.sub(r"{\w+}", "{}", path.removeprefix("/api/v1/")))
        for path, methods in api.get_openapi_schema()["paths"].items()
        for method in methods
    }

    assert set(re.findall(r"`(GET|POST) (\S+)`", re.sub(r"{\w+}", "{}", page))) <= real
    assert [
        n for n, t in TYPES.items() if f"`{n}`" not in page and "tests" not in t.__module__
    ] == []


def test_the_api_pages_sample_holds_a_conversation(stack, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    converse = defined_by(samples("api")[0])["converse"]

    assert converse(stack.url, stack.token("shop"), "parrot", "Echo") == "Echo"


def test_the_deployment_pages_settings_are_those_of_the_example_that_runs():
    example = DOCS.parent / "examples" / "own_django" / "shop_settings.py"

    assert example.read_text().endswith(samples("deployment")[0])


def test_every_link_between_files_leads_somewhere():
    pages = [*DOCS.rglob("*.md"), *DOCS.parent.glob("*.md")]
    links = [(p, to) for p in pages for to in re.findall(r"\]\(([\w./-]+)[)#]", p.read_text())]

    assert links
    assert [(page.name, to) for page, to in links if not (page.parent / to).exists()] == []
