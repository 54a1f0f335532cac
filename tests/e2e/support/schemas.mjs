// Checks what the hub emits against the published schema of each revision.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import Ajv2020 from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { TEST_DATA } from './paths.mjs';
import { LEGACY, LEGACY_REVISIONS, META, MODERN } from './revisions.mjs';
import { addTasksExtension } from './tasks-schema.mjs';

const DIRECTORY = join(TEST_DATA, 'mcp-schema');

export const HAVE_SCHEMAS = existsSync(DIRECTORY);
if (!HAVE_SCHEMAS) {
  const notice = `${DIRECTORY} is missing; MCPHUB_TEST_DATA names the folder that holds mcp-schema`;
  if (process.env.CI === 'true') throw new Error(notice);
  console.warn(`Messages are not checked against the MCP schemas: ${notice}`);
}

const RESULT_TYPES = {
  initialize: 'InitializeResult',
  ping: 'EmptyResult',
  'server/discover': 'DiscoverResult',
  'subscriptions/listen': 'SubscriptionsListenResult',
  'tools/list': 'ListToolsResult',
  'tools/call': 'CallToolResult',
  'prompts/list': 'ListPromptsResult',
  'prompts/get': 'GetPromptResult',
  'resources/list': 'ListResourcesResult',
  'resources/templates/list': 'ListResourceTemplatesResult',
  'resources/read': 'ReadResourceResult',
  'resources/subscribe': 'EmptyResult',
  'resources/unsubscribe': 'EmptyResult',
  'completion/complete': 'CompleteResult',
  'logging/setLevel': 'EmptyResult',
  'roots/list': 'ListRootsResult',
  'sampling/createMessage': 'CreateMessageResult',
  'elicitation/create': 'ElicitResult',
  'tasks/get': 'GetTaskResult',
  'tasks/result': 'CallToolResult',
  'tasks/list': 'ListTasksResult',
  'tasks/update': 'UpdateTaskResult',
  'tasks/cancel': 'CancelTaskResult',
};

function resultType(result, answers) {
  if (result?.resultType === 'input_required') return 'InputRequiredResult';
  if (answers === 'tools/call' && (result?.resultType === 'task' || result?.task)) return 'CreateTaskResult';
  return RESULT_TYPES[answers];
}

class Schema {
  static #loaded = new Map();

  static of(revision) {
    if (!Schema.#loaded.has(revision)) Schema.#loaded.set(revision, new Schema(revision));
    return Schema.#loaded.get(revision);
  }

  constructor(revision) {
    const document = JSON.parse(readFileSync(join(DIRECTORY, `${revision}.json`), 'utf8'));
    if (revision === MODERN) addTasksExtension(document.$defs);
    this.section = document.$defs ? '$defs' : 'definitions';
    this.types = document[this.section];
    this.ajv = addFormats(new (document.$defs ? Ajv2020 : Ajv)({ strict: false })).addSchema(document, 'mcp');
  }

  /** Why `value` is not a `type`, or null if it is. */
  fault(type, value) {
    if (!this.types[type]) return `the revision has no ${type}`;
    const validate = this.ajv.getSchema(`mcp#/${this.section}/${type}`);
    return validate(value) ? null : this.ajv.errorsText(validate.errors, { dataVar: type });
  }

  /** The member of a union such as ServerNotification that has this method. */
  member(union, method) {
    const names = this.types[union]?.anyOf?.map(({ $ref }) => $ref.split('/').at(-1)) ?? [union];
    return names.find((name) => this.types[name]?.properties?.method?.const === method) ?? `${union} ${method}`;
  }
}

/** Why `message` is wrong, or null. `role` is the sender's, Server or Client; `answers` is a response's method. */
export function faultOf(message, { revision, role, answers }) {
  if (![...LEGACY_REVISIONS, MODERN].includes(revision)) return 'no known revision is in force';
  const schema = Schema.of(revision);
  if (message.method !== undefined) {
    const kind = message.id === undefined ? 'Notification' : 'Request';
    return schema.fault(`JSONRPC${kind}`, message) ?? schema.fault(schema.member(role + kind, message.method), message);
  }
  if (message.error !== undefined) {
    if (message.result !== undefined) return 'it has both a result and an error';
    // Before 2025-11-25 the schemas have no form for an error whose request could not be read.
    const judge = message.id === undefined && revision < LEGACY ? Schema.of(LEGACY) : schema;
    return judge.fault('JSONRPCMessage', message);
  }
  const type = resultType(message.result, answers);
  if (!type) return `it answers no known request (${answers})`;
  return schema.fault('JSONRPCResponse', message) ?? schema.fault(type, message.result);
}

function parseOrNull(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** Gathers the faults in the traffic of one hub. */
export class SchemaCheck {
  #faults = [];

  /** Returns the faults found since the last call. */
  takeFaults() {
    return this.#faults.splice(0);
  }

  /** Returns a function that checks each message of the reply to the HTTP request with this body. */
  forReplyTo(requestText, sessionRevision = LEGACY) {
    const requests = [parseOrNull(requestText) ?? []].flat();
    const modern = requests[0]?.params?._meta?.[`${META}protocolVersion`] !== undefined;
    return (text) => {
      const parsed = parseOrNull(text);
      if (parsed === null) return this.#faults.push(`not JSON: ${text.slice(0, 400)}`);
      if (Array.isArray(parsed) && sessionRevision !== '2025-03-26') this.#faults.push(`a batch in ${sessionRevision}`);
      for (const message of [parsed].flat()) {
        const answers = requests.find((request) => request?.id === message.id)?.method;
        const agreed = answers === 'initialize' ? message.result?.protocolVersion : undefined;
        this.#check(message, { role: 'Server', answers, revision: agreed ?? (modern ? MODERN : sessionRevision) });
      }
    };
  }

  /** Checks a message that the fixture server recorded. */
  toServer({ text, revision, answers }) {
    const message = parseOrNull(text);
    if (message === null) return this.#faults.push(`not JSON: ${text.slice(0, 400)}`);
    const named =
      message.method === 'initialize'
        ? message.params?.protocolVersion
        : message.params?._meta?.[`${META}protocolVersion`];
    // Before any handshake only a modern message can be meant.
    this.#check(message, { role: 'Client', answers, revision: named ?? revision ?? MODERN });
  }

  #check(message, context) {
    const fault = HAVE_SCHEMAS && faultOf(message, context);
    if (fault) this.#faults.push(`invalid in ${context.revision}: ${fault}: ${JSON.stringify(message).slice(0, 400)}`);
  }
}
