// One session's conversation, for a customer's browser. It imports nothing: copy it to your site.

const SILENCE = 45_000;

/**
 * `getToken` asks your backend for `{token, expires_at}`, and is called again before each expiry.
 * `onDraft` gets the reply so far, or "" once it is whole or void. `onStatus` also gets "offline".
 */
export function follow(consoleUrl, { getToken, onMessage, onDraft = () => {}, onStatus = () => {} }) {
  let socket, token, retry, renewal;
  let after = 0;
  let draft = [];
  let failures = 0;
  let closed = false;

  async function renew() {
    const minted = await getToken();
    token = minted.token;
    // The bounds keep a wrong clock from making this a busy loop, or a long sleep.
    const left = Date.parse(minted.expires_at) - Date.now();
    clearTimeout(renewal);
    if (!closed) renewal = setTimeout(() => renew().catch(lose), Math.min(Math.max(left / 2, 1000), 600_000));
    if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ token }));
  }

  async function open() {
    try {
      await renew();
    } catch {
      return lose();
    }
    if (closed) return;
    const url = new URL(`/ws/customer?after=${after}`, consoleUrl);
    url.protocol = url.protocol.replace("http", "ws");
    socket = new WebSocket(url, ["agentconsole.customer", token]);
    socket.onmessage = (event) => hear(JSON.parse(event.data));
    socket.onclose = lose;
    later(lose, SILENCE);
  }

  function hear(frame) {
    failures = 0;
    later(lose, SILENCE);
    if (frame.type === "message") {
      after = frame.seq;
      onMessage(frame);
    } else if (frame.type === "status") {
      onStatus(frame.status, { delayed: frame.delayed });
    } else if (frame.type === "text.ended") {
      show([]);
    } else if (frame.type === "text.delta" && frame.offset <= draft.length) {
      show([...draft.slice(0, frame.offset), ...frame.text]);
    }
  }

  function show(characters) {
    draft = characters;
    onDraft(draft.join(""));
  }

  function lose() {
    drop();
    if (closed) return;
    show([]);
    onStatus("offline", { delayed: false });
    later(open, Math.min(15_000, 500 * 2 ** failures++) * (0.5 + Math.random() / 2));
  }

  function drop() {
    clearTimeout(retry);
    clearTimeout(renewal);
    if (!socket) return;
    socket.onmessage = socket.onclose = null;
    socket.close();
  }

  function later(next, delay) {
    clearTimeout(retry);
    retry = setTimeout(next, delay);
  }

  let unconfirmed = {};

  /** Rejects if the message may not have arrived. Sending that text again cannot double it. */
  async function send(text) {
    if (unconfirmed.text !== text) unconfirmed = { text, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    const { key } = unconfirmed;
    const post = () =>
      fetch(new URL("/api/v1/customer/messages", consoleUrl), {
        method: "POST",
        headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json", "Idempotency-Key": key },
        body: JSON.stringify({ text }),
      });
    let response = await post();
    if (response.status === 401) response = await renew().then(post);
    if (response.status < 500) unconfirmed = {};
    if (response.ok) return;
    const problem = await response.json();
    throw new Error(problem.errors?.[0]?.message ?? problem.detail);
  }

  open();
  return {
    send,
    close() {
      closed = true;
      drop();
    },
  };
}
