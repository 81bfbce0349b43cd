// A client for /v1/stream, for browsers and Node.js. EventSource is not used because it cannot send a token.

const RETRY_DELAY_MS = 1000;
/** The server sends its time in a comment every two seconds, so a longer silence indicates a broken connection. */
const READ_TIMEOUT_MS = 6000;

/** Returns `value` with `patch` applied. A list is patched like an object, by the `key` of each item. */
export function applyPatch(value, patch) {
  const isList = Array.isArray(value);
  const items = new Map(isList ? value.map((item) => [item.key, item]) : Object.entries(value));
  for (const [name, item] of Object.entries(patch.set ?? {})) items.set(name, item);
  for (const [name, itemPatch] of Object.entries(patch.patch ?? {})) items.set(name, applyPatch(items.get(name), itemPatch));
  const entries = (patch.keys ?? [...items.keys()]).map((name) => [name, items.get(name)]);
  return isList ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

/** Yields the board after each change and reconnects after a failure. Throws only if the token is rejected. */
export async function* streamBoards(baseUrl, token, { onConnectionChange, onHeartbeat } = {}) {
  let board, lastEventId;
  for (;;) {
    const controller = new AbortController();
    let timer, status;
    const restartTimeout = () => {
      clearTimeout(timer);
      timer = setTimeout(() => controller.abort(), READ_TIMEOUT_MS);
    };
    try {
      restartTimeout();
      const headers = { Authorization: `Bearer ${token}`, ...(lastEventId && { "Last-Event-ID": lastEventId }) };
      const response = await fetch(new URL("v1/stream", baseUrl), { headers, signal: controller.signal });
      status = response.status;
      if (!response.ok) throw new Error((await response.json()).error);
      onConnectionChange?.(true);
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let buffer = "", chunk; !(chunk = await reader.read()).done; ) {
        clearTimeout(timer);
        const events = (buffer + chunk.value).split("\n\n");
        buffer = events.pop();
        for (const event of events) {
          const [, name, id, data] = event.match(/^event: (\w+)\nid: (.+)\ndata: (.+)$/s) ?? [];
          if (!name) {
            onHeartbeat?.(new Date(event.slice(2)));
            continue;
          }
          board = name === "snapshot" ? JSON.parse(data) : applyPatch(board, JSON.parse(data).changes);
          lastEventId = id;
          yield board;
        }
        restartTimeout();
      }
    } catch (error) {
      if (status === 401) throw error;
    } finally {
      clearTimeout(timer);
      controller.abort();
    }
    onConnectionChange?.(false);
    await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY_MS));
  }
}
