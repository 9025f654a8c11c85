from pathlib import Path

from django.contrib.staticfiles import finders

# Fifty pages lose their server at once, and then fail to reach it seven times more.
WAITS = """async (source) => {
  const script = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  const { connect } = await import(script);
  let socket, timer;
  window.WebSocket = class { constructor() { socket = this; } close() {} };
  window.setTimeout = (next, delay) => { timer = { next, delay }; };
  return Array.from({ length: 50 }, () => {
    connect("http://127.0.0.1/ws", { onFrame() {} });
    return Array.from({ length: 8 }, () => {
      socket.onclose({ code: 1006 });
      const { next, delay } = timer;
      next();
      return delay;
    });
  });
}"""


def test_pages_that_lost_their_server_come_back_at_different_and_bounded_times(open_page):
    source = Path(finders.find("js/socket.js")).read_text()
    first, *_, last = zip(*open_page(None, "about:blank").evaluate(WAITS, source), strict=True)
    assert len(set(first)) == len(set(last)) == 50
    assert max(first) <= 500 < 7_500 <= min(last) <= max(last) <= 15_000
