/** Splits the body of a Streamable HTTP reply, JSON or SSE, into the texts of its messages. */
export class BodyReader {
  #pending = '';
  #data = [];
  #status;
  #type;
  #onMessage;

  constructor(status, contentType, onMessage) {
    this.#status = status;
    this.#type = contentType?.split(';')[0];
    this.#onMessage = onMessage;
  }

  push(text) {
    this.#pending += text;
    if (this.#type !== 'text/event-stream' || !text.includes('\n')) return;
    const lines = this.#pending.split(/\r?\n/);
    this.#pending = lines.pop();
    for (const line of lines) {
      if (line.startsWith('data:')) this.#data.push(line.slice(line[5] === ' ' ? 6 : 5));
      if (line !== '') continue;
      const message = this.#data.splice(0).join('\n');
      if (message !== '') this.#onMessage(message);
    }
  }

  end() {
    if (this.#type !== 'application/json' || this.#pending === '') return;
    // A refusal at the HTTP level need not be a JSON-RPC message.
    if (this.#status < 400 || this.#pending.includes('"jsonrpc"')) this.#onMessage(this.#pending);
  }
}
