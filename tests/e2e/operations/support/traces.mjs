// Calls that are part of a trace.
import { randomBytes } from 'node:crypto';

/** A host's span in a new trace. */
export function newParent(flags = '01') {
  const [traceId, spanId] = [16, 8].map((bytes) => randomBytes(bytes).toString('hex'));
  return { traceId, spanId, traceparent: `00-${traceId}-${spanId}-${flags}` };
}

/** Calls a tool within a new trace, and returns the trace's id. */
export async function tracedCall(host, name, args = {}) {
  const { traceId, traceparent } = newParent();
  await host.converse('tools/call', { name, arguments: args, _meta: { traceparent } });
  return traceId;
}
