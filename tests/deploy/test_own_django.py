import psycopg
import pytest

from tests.harness.commands import running
from tests.harness.programs import wait_until
from tests.harness.stack import CLI, ROOT, Stack

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples" / "own_django"


def test_tools_use_the_teams_own_models_and_leak_no_connection(stack, tmp_path):
    with psycopg.connect(stack.postgres.url, autocommit=True) as admin:
        admin.execute("CREATE DATABASE shop")
        env = {
            "DJANGO_SETTINGS_MODULE": "shop_settings",
            "PYTHONPATH": f"{ROOT}:{EXAMPLE}",
            "SHOP_DATABASE_URL": stack.postgres.url.removesuffix("postgres") + "shop",
        }
        with Stack(tmp_path, production=False, agents=[EXAMPLE / "agents.py"], env=env) as own:
            own.python("""
                from django.core.management import call_command
                from orders.models import Order
                call_command("migrate", "orders", database="shop", verbosity=0, skip_checks=True)
                Order.objects.create(number="A-1")
            """)
            for session in [own.start_session("clerk") for _ in range(5)]:
                own.decide(own.wait_for_request(session), "approve")
                own.wait_for_event(session, "turn.finished")
                assert {e["data"]["outcome"] for e in own.events(session, "call.finished")} == {
                    "ok"
                }

            cancelled = "from orders.models import Order; result = Order.objects.get().is_cancelled"
            assert own.python(cancelled) is True
            held = "SELECT pid FROM pg_stat_activity WHERE datname = 'shop' AND usename IS NOT NULL"
            wait_until(lambda: not admin.execute(held).fetchall())


OWN_SETTINGS = """
from django.http import JsonResponse
from agentconsole.settings import *

MIDDLEWARE += ["own_settings.closed_on_request"]

def closed_on_request(get_response):
    def middleware(request):
        if "X-Closed" in request.headers:
            return JsonResponse({"closed": request.path}, status=403)
        return get_response(request)
    return middleware
"""


def test_the_teams_own_middleware_sees_the_api_and_the_probes(stack, tmp_path):
    (tmp_path / "own_settings.py").write_text(OWN_SETTINGS)
    env = stack.env | {"DJANGO_SETTINGS_MODULE": "own_settings", "PYTHONPATH": f"{ROOT}:{tmp_path}"}
    with running(*CLI, "serve", "--port=0", cwd=tmp_path, env=env) as serve:
        url, program = serve.wait_for(r"http://[\d.:]+")[0], stack.api("shop")
        for path in ("/api/v1/agents", "/healthz"):
            assert program.get(url + path).status_code == 200
            assert program.get(url + path, headers={"X-Closed": "1"}).json() == {"closed": path}
