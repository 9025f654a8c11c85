import base64

import pytest

from agentconsole.core import clock
from sessions.models import Session


def _add(shop, count):
    now = clock.now()  # one time for all, so that only the id tells them apart
    rows = [Session(agent="parrot", started_by=shop.person, created_at=now) for _ in range(count)]
    return {str(row.id) for row in Session.objects.bulk_create(rows)}


def test_pages_give_each_row_once_while_new_ones_arrive(shop, django_assert_max_num_queries):
    wanted = _add(shop, 130) | _add(shop, 70)

    first = shop.get("sessions").json()
    _add(shop, 5)
    with django_assert_max_num_queries(2):
        second = shop.get("sessions", cursor=first["next"]).json()

    assert (len(first["items"]), len(second["items"]), second["next"]) == (100, 100, None)
    assert {item["id"] for item in first["items"] + second["items"]} == wanted


@pytest.mark.parametrize("content", [b"", b"\xff", b"7", b"[]", b'["x", "y"]', b'["\\u0000", 1]'])
def test_a_made_up_cursor_is_refused(shop, content):
    refusal = shop.get("sessions", cursor=base64.urlsafe_b64encode(content + b" ").decode())

    assert (refusal.status_code, refusal.json()["errors"][0]["field"]) == (422, "cursor")
