// A gRPC client of the admin API, for tests that would otherwise start the CLI a thousand times. It reads the
// messages from the .proto files, and knows only the types of field that they use.
import { readdirSync, readFileSync } from 'node:fs';
import { connect } from 'node:http2';
import { createConnection } from 'node:net';
import { join } from 'node:path';
import { CHECKOUT } from '../../support/paths.mjs';

const PROTO = join(CHECKOUT, 'proto/mcphub/v1');
const MAP_ENTRY = [
  { name: 'key', type: 'string', number: 1 },
  { name: 'value', type: 'string', number: 2 },
];
const UNKNOWN = { type: 'bytes' };
const TOKEN = /message (\w+) \{|(\{)|(\})|(repeated |optional )?(map<[^>]*>|[\w.]+) (\w+) = (\d+)/g;

/** Maps each message's name, without those around it, to its fields. */
function readMessages() {
  const text = readdirSync(PROTO)
    .map((file) => readFileSync(join(PROTO, file), 'utf8'))
    .join('\n');
  const [messages, open] = [{}, []];
  for (const [, message, opens, closes, label, type, name, number] of text.replace(/\/\/.*/g, '').matchAll(TOKEN)) {
    if (message) open.push((messages[message] = []));
    else if (opens) open.push(open.at(-1));
    else if (closes) open.pop();
    else
      open.at(-1).push({ name, type: type.split('.').at(-1), number: Number(number), repeated: label === 'repeated ' });
  }
  return messages;
}

const MESSAGES = readMessages();
const isMap = ({ type }) => type.startsWith('map<');
const fieldsOf = (field) => (isMap(field) ? MAP_ENTRY : (field.fields ?? MESSAGES[field.type]));
const varint = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)]);

/** A field is `{name, type, number, repeated}`, with `fields` if its type is a message that is not the hub's. */
export function encode(fields, message) {
  const parts = Object.entries(message).flatMap(([name, given]) => {
    const field = fields.find((other) => other.name === name);
    if (!field) throw new Error(`there is no field ${name}`);
    const values = isMap(field) ? Object.entries(given).map(([key, value]) => ({ key, value })) : [given].flat();
    return values.flatMap((value) => {
      if (['number', 'boolean'].includes(typeof value))
        return Buffer.from([...varint(field.number << 3), ...varint(+value)]);
      const bytes = fieldsOf(field) ? encode(fieldsOf(field), value) : Buffer.from(value);
      return [Buffer.from([...varint((field.number << 3) | 2), ...varint(bytes.length)]), bytes];
    });
  });
  return Buffer.concat(parts);
}

/** Fields that are not among `fields` are passed over. */
export function decode(fields, bytes) {
  const empty = (field) => (isMap(field) ? {} : field.repeated ? [] : field.type === 'string' ? '' : undefined);
  const message = Object.fromEntries(fields.map((field) => [field.name, empty(field)]));
  let at = 0;
  const number = () => (bytes[at] < 128 ? bytes[at++] : (bytes[at++] & 127) + 128 * number());
  while (at < bytes.length) {
    const tag = number();
    const field = fields.find((other) => other.number === tag >> 3) ?? UNKNOWN;
    let value = number();
    if ((tag & 7) === 2) {
      const part = bytes.subarray(at, (at += value));
      value = fieldsOf(field) ? decode(fieldsOf(field), part) : part.toString();
    }
    if (field === UNKNOWN) continue;
    if (isMap(field)) message[field.name][value.key] = value.value;
    else if (field.repeated) message[field.name].push(value);
    else message[field.name] = value;
  }
  return message;
}

export class Admin {
  #session;

  /** Connects to the hub's socket, or with `remote` to its `adminAddress`. */
  constructor(hub, { remote = false } = {}) {
    this.#session = remote
      ? connect(`${hub.tls ? 'https' : 'http'}://${hub.adminAddress}`, hub.tls)
      : connect('http://localhost', { createConnection: () => createConnection(join(hub.home, 'admin.sock')) });
  }

  /** Resolves to `{responses, error}`. The error has the message, the cause and the hint, a line each. */
  async call(service, method, request, token) {
    const body = encode(MESSAGES[`${method}Request`], request);
    const { messages, error } = await this.send(`mcphub.v1.${service}/${method}`, body, token);
    const responses = messages.map((bytes) => decode(MESSAGES[`${method}Response`], bytes));
    return error === undefined ? { responses } : { responses, error };
  }

  /** Sends one encoded message to any method. Resolves to `{code, messages, error}`, with the messages encoded. */
  async send(method, body, token, { encoding } = {}) {
    const prefix = Buffer.from([encoding ? 1 : 0, 0, 0, 0, 0]);
    prefix.writeUInt32BE(body.length, 1);
    const stream = this.#session.request({
      ':method': 'POST',
      ':path': `/${method}`,
      'content-type': 'application/grpc',
      te: 'trailers',
      ...(encoding && { 'grpc-encoding': encoding }),
      ...(token && { authorization: `Bearer ${token}` }),
    });
    const metadata = {};
    for (const event of ['response', 'trailers']) stream.on(event, (headers) => Object.assign(metadata, headers));
    stream.end(Buffer.concat([prefix, body]));

    const messages = [];
    for (let rest = Buffer.concat(await stream.toArray()); rest.length > 0;) {
      const end = 5 + rest.readUInt32BE(1);
      messages.push(rest.subarray(5, end));
      rest = rest.subarray(end);
    }
    const code = Number(metadata['grpc-status']);
    if (code === 0) return { code, messages };
    const details = ['cause', 'hint'].map((key) =>
      Buffer.from(metadata[`mcphub-${key}-bin`] ?? '', 'base64').toString(),
    );
    return { code, messages, error: [decodeURIComponent(metadata['grpc-message']), ...details].join('\n') };
  }

  close() {
    this.#session.close();
  }
}
