import type { Rpcs } from '../generated/api';
import { ApiError, fromWire, unreachable, type WireError } from './error';
import { events, proof, send, sendForJson } from './http';

/** A message as it is sent: any field may be left out, at any depth. */
export type Init<T> = T extends (infer Item)[] ? Init<Item>[] : T extends object ? { [K in keyof T]?: Init<T[K]> } : T;

export type StreamRpc = { [N in keyof Rpcs]: Rpcs[N]['streaming'] extends true ? N : never }[keyof Rpcs];
export type UnaryRpc = Exclude<keyof Rpcs, StreamRpc>;
export type RequestOf<N extends keyof Rpcs> = Init<Rpcs[N]['request']>;
export type ResponseOf<N extends keyof Rpcs> = Rpcs[N]['response'];

/**
 * A refusal of a proof that has since been replaced says nothing about the new session. The stored proof is left alone:
 * another tab may just have ended this session by signing in, and be storing its own.
 */
function endSessionOn(error: unknown, used: string): void {
  if (error instanceof ApiError && error.code === 'unauthenticated' && proof.get() === used) proof.set('');
}

export async function call<N extends UnaryRpc>(
  name: N,
  request: RequestOf<N>,
  signal?: AbortSignal,
): Promise<ResponseOf<N>> {
  const used = proof.get();
  try {
    return (await sendForJson('POST', `mcphub.v1.${name}`, request, signal)) as ResponseOf<N>;
  } catch (error) {
    endSessionOn(error, used);
    throw error;
  }
}

interface StreamOptions {
  /** Runs once the hub has authorized it. */
  onOpen?: () => void;
  /** A connection that is silent for so long counts as lost. */
  silenceMs?: number;
}

/** Leaving the loop or aborting cancels the RPC. */
export async function* stream<N extends StreamRpc>(
  name: N,
  request: RequestOf<N>,
  signal?: AbortSignal,
  { onOpen, silenceMs }: StreamOptions = {},
): AsyncGenerator<ResponseOf<N>> {
  const used = proof.get();
  try {
    const { body } = await send('POST', `mcphub.v1.${name}`, request, signal);
    onOpen?.();
    for await (const data of body ? events(body, silenceMs) : []) {
      signal?.throwIfAborted();
      const event = JSON.parse(data) as { result?: ResponseOf<N>; done?: boolean; error?: WireError };
      if (event.error) throw fromWire(event.error);
      if (event.done) return;
      if (event.result) yield event.result;
    }
    signal?.throwIfAborted();
    throw unreachable('the connection ended early');
  } catch (error) {
    endSessionOn(error, used);
    throw error;
  }
}

/** All messages of a stream that ends by itself. */
export async function collect<N extends StreamRpc>(
  name: N,
  request: RequestOf<N>,
  signal?: AbortSignal,
): Promise<ResponseOf<N>[]> {
  const messages: ResponseOf<N>[] = [];
  for await (const message of stream(name, request, signal)) messages.push(message);
  return messages;
}
