"""Points Django at a throw-away home, and loads the fixtures of tests/harness/.

`TEST_DATABASE=postgres` runs the in-process tests on a real PostgreSQL in place of SQLite.
"""

import atexit
import os
import shutil
import signal
import tempfile
from pathlib import Path

import django
import pytest
from django.conf import settings

from tests.harness.programs import free_port, without_inherited_settings

# A shell's background job ignores SIGINT, and so would the commands that tests send Ctrl+C to.
signal.signal(signal.SIGINT, signal.default_int_handler)

_home = tempfile.mkdtemp(prefix="agentconsole-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)

for _name in os.environ.keys() - without_inherited_settings().keys():
    del os.environ[_name]
os.environ |= {
    "AGENTCONSOLE_HOME": _home,
    "DJANGO_SETTINGS_MODULE": "agentconsole.settings",
    # Playwright's blocking API leaves a loop running on the main thread.
    "DJANGO_ALLOW_ASYNC_UNSAFE": "true",
}
if os.environ.get("TEST_DATABASE") == "postgres":
    os.environ["DATABASE_URL"] = f"postgres://postgres@127.0.0.1:{free_port()}/postgres"
# pytest-django loads the settings that this variable names before any conftest, with whatever
# database the environment then points at. So xdist's workers must not inherit it.
if settings.configured:
    raise pytest.UsageError("Unset DJANGO_SETTINGS_MODULE: the tests empty their database.")
django.setup()
del os.environ["DJANGO_SETTINGS_MODULE"]

_harness = {
    f"tests.harness.{path.stem}": path.read_text()
    for path in sorted(Path(__file__).with_name("harness").glob("[!_]*.py"))
    if path.stem != "programs"
}
pytest.register_assert_rewrite(*_harness)
# The others are left to the tests that need them, since some take seconds to import.
pytest_plugins = [name for name, source in _harness.items() if "pytest.fixture" in source]


def pytest_itemcollected(item):
    uses = set(item.fixturenames)
    if "db" in uses and not uses & {"stack", "browser"}:
        item.add_marker("in_process")


def pytest_collection_modifyitems(items):
    """xdist deals out files of equal size in this order. A long one at the end would run alone."""
    long = {item.path for item in items if item.get_closest_marker("timeout")}
    items.sort(key=lambda item: item.path not in long)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skips_in_ci((yield))


def _no_skips_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report
