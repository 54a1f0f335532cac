// The published schema of 2026-07-28 leaves out extensions. These are the types of SEP-2663, the tasks extension.
const ref = (name) => ({ $ref: `#/$defs/${name}` });
const string = { type: 'string' };
const object = (properties, optional = {}) => ({
  type: 'object',
  required: Object.keys(properties),
  properties: { ...properties, ...optional },
});
const result = (resultType, ...parts) => ({
  allOf: [ref('Result'), object({ resultType: { const: resultType } }), ...parts],
});
const request = (method, params) =>
  object({ method: { const: method }, params: object({ _meta: ref('RequestMetaObject'), taskId: string, ...params }) });

const TASK = object(
  {
    taskId: string,
    status: { enum: ['working', 'input_required', 'completed', 'cancelled', 'failed'] },
    createdAt: string,
    lastUpdatedAt: string,
    ttlMs: { type: ['integer', 'null'] },
  },
  { statusMessage: string, pollIntervalMs: { type: 'integer' } },
);

const DETAILS = {
  anyOf: [
    object({ status: { enum: ['working', 'cancelled'] } }),
    object({ status: { const: 'input_required' }, inputRequests: ref('InputRequests') }),
    object({ status: { const: 'completed' }, result: { type: 'object' } }),
    object({ status: { const: 'failed' }, error: ref('Error') }),
  ],
};

const REQUESTS = {
  GetTaskRequest: request('tasks/get'),
  UpdateTaskRequest: request('tasks/update', { inputResponses: ref('InputResponses') }),
  CancelTaskRequest: request('tasks/cancel'),
};

export function addTasksExtension(types) {
  Object.assign(types, REQUESTS, {
    CreateTaskResult: result('task', TASK),
    GetTaskResult: result('complete', TASK, DETAILS),
    UpdateTaskResult: result('complete'),
    CancelTaskResult: result('complete'),
  });
  types.ClientRequest.anyOf.push(...Object.keys(REQUESTS).map(ref));
}
