from pathlib import Path

import pytest
from django.contrib.staticfiles import finders

# Fifty pages lose their server at once, and then fail to reach it seven times more.
WAITS = """async (source) => {
  const script = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  const { connect, follow } = await import(script);
  let socket, timer;
  window.WebSocket = class { static OPEN = 1; constructor() { socket = this; } close() {} };
  window.setTimeout = (next, delay) => { timer = { next, delay }; };
  const getToken = () => ({ token: "t", expires_at: "2100-01-01" });
  const opened = async () => { for (let turn = 0; turn < 10; turn++) await null; };
  const pages = [];
  while (pages.length < 50) {
    if (connect) connect("http://127.0.0.1/ws", { onFrame() {} });
    else follow("http://127.0.0.1", { getToken });
    const waits = [];
    while (waits.length < 8) {
      await opened();
      socket.onclose({ code: 1006 });
      waits.push(timer.delay);
      timer.next();
    }
    await opened();
    socket = null;
    pages.push(waits);
  }
  return pages;
}"""


@pytest.mark.parametrize("script", ["socket.js", "customer-stream.js"])
def test_pages_that_lost_their_server_come_back_at_different_and_bounded_times(open_page, script):
    source = Path(finders.find(f"js/{script}")).read_text()
    first, *_, last = zip(*open_page(None, "about:blank").evaluate(WAITS, source), strict=True)
    assert len(set(first)) == len(set(last)) == 50
    assert max(first) <= 500 < 7_500 <= min(last) <= max(last) <= 15_000
