"""The message that a page's action sends back in a header."""

import json

import pytest

from interventions.inbox.replies import done


def said(response):
    return json.loads(response["HX-Trigger"])["done"]["message"]


@pytest.mark.parametrize("character", ["x", "退", "😀", "\U000e0041", "\ud800"], ids=ascii)
def test_a_long_message_leaves_room_in_a_proxys_buffer_for_headers(character):
    response = done(f"Approved 1 of 4. {character * 900}")
    assert len(response["HX-Trigger"]) < 2500
    assert said(response).startswith("Approved 1 of 4. ")
    assert said(response).endswith("…")


def test_a_message_that_fits_is_whole():
    message = "退" * 100 + "x" * 600
    assert said(done(message)) == message
