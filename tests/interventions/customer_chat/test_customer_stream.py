"""The customer's websocket, bare and from a page on another origin."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.harness.outside import sample
from tests.harness.stack import ROOT

pytestmark = pytest.mark.slow


def open_stream(bot, token, after=0, **options):
    protocols = ["agentconsole.customer", token]
    return bot.stack.socket(f"/ws/customer?after={after}", subprotocols=protocols, **options)


def until(socket, **wanted):
    heard = [json.loads(socket.recv(60))]
    while not wanted.items() <= heard[-1].items():
        heard.append(json.loads(socket.recv(60)))
    return heard


def texts(heard, kind="message"):
    return [frame["text"] for frame in heard if frame["type"] == kind]


def test_the_stream_carries_the_conversation_once_and_nothing_internal(bot):
    session = bot.client.start_session("support", "Hi").id
    bot.client.settled(session)
    token = bot.client.stream_token(session).token

    with open_stream(bot, token) as socket:
        heard = until(socket, status="idle")
        bot.client.send(session, "I want a refund")
        heard += until(socket, status="waiting_for_person")
        bot.decide(*bot.waiting(), "approve", comment="An internal comment")
        heard += until(socket, status="idle")

    said = ["Hi", "Hello from the shop.", "I want a refund", "Let me check."]
    assert texts(heard) == [*said, "Your refund is on its way."]
    assert texts(heard, "text.delta")
    assert not any(word in json.dumps(heard) for word in ("internal", "olga"))
    seqs = [frame["seq"] for frame in heard if "seq" in frame]
    with open_stream(bot, token, after=seqs[-2]) as socket:
        assert texts(until(socket, status="idle")) == ["Your refund is on its way."]


def test_a_socket_closes_with_its_token_unless_that_is_renewed(bot):
    session, other = (bot.client.start_session("support", "Hi").id for _ in range(2))
    renewal = json.dumps({"token": bot.client.stream_token(session).token})
    short = bot.client.stream_token(session, seconds=6).token

    with open_stream(bot, short) as renewed, open_stream(bot, short) as lapsed:
        renewed.send(renewal)
        until(renewed, type="token.renewed")
        with pytest.raises(ConnectionClosed, match="4401"):
            until(lapsed, type="never")
        bot.client.send(session, "Still here")
        until(renewed, text="Still here")

        renewed.send(json.dumps({"token": bot.client.stream_token(other).token}))
        with pytest.raises(ConnectionClosed, match="4401"):
            until(renewed, type="never")


def test_a_socket_needs_a_customers_token_and_an_allowed_origin(bot):
    token = bot.client.stream_token(bot.client.start_session("support", "Hi").id).token

    for offered, origin in ((token, "https://other.example"), (bot.token, None)):
        with pytest.raises(InvalidStatus, match="403"), open_stream(bot, offered, origin=origin):
            pass


class Shop(BaseHTTPRequestHandler):
    """The user's own site, made of the samples in the docs."""

    def do_GET(self):
        if self.path == "/customer-stream.js":
            script = (ROOT / "static/js/customer-stream.js").read_text()
            return self.answer(script, "text/javascript")
        return self.answer(
            f'<body data-console="{self.server.console}"><ul></ul><output></output>'
            '<form><input name="text"></form>'
            f'<script type="module">{sample("customer-chat", "follow", "js")}</script>',
            "text/html",
        )

    def do_POST(self):
        self.answer(self.server.mint(), "application/json")

    def answer(self, text, kind):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())


def test_a_page_on_an_allowed_origin_chats_past_its_first_token(
    bot, shop_origin, open_page, example
):
    backend = example("customer-chat", "def open_chat")
    session = backend["open_chat"]("c-1", "<b>Hi</b>")
    renewed = threading.Event()

    def first_token():
        shop.mint = later_token
        return bot.client.stream_token(session, seconds=3).model_dump_json()

    def later_token():
        renewed.set()
        return backend["chat_token"](session)

    with ThreadingHTTPServer(("127.0.0.1", urlsplit(shop_origin).port), Shop) as shop:
        shop.console, shop.mint = bot.stack.url, first_token
        threading.Thread(target=shop.serve_forever, daemon=True).start()
        try:
            page = open_page(shop_origin)
            assert renewed.wait(60)
            page.locator("input").fill("I want a refund")
            page.keyboard.press("Enter")
            expect(page.locator("output")).to_have_text("waiting_for_person")
            bot.decide(*bot.waiting(), "approve")
            expect(page.locator("li")).to_have_text(
                [
                    "customer: <b>Hi</b>",
                    "agent: Hello from the shop.",
                    "customer: I want a refund",
                    "agent: Let me check.",
                    "agent: Your refund is on its way.",
                ]
            )
        finally:
            shop.shutdown()
