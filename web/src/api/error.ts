/** `code` is the hub's own (invalid, denied, not-found...), or `unreachable` or `internal` from this side. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
    override readonly cause = '',
    readonly hint = '',
  ) {
    super(message);
  }

  /** For where there is room for only one line. */
  get summary(): string {
    return [this.message, this.cause].filter(Boolean).join(': ');
  }
}

export interface WireError {
  code: string;
  message: string;
  cause?: string;
  hint?: string;
}

export const fromWire = ({ code, message, cause, hint }: WireError) => new ApiError(code, message, cause, hint);

export const unreachable = (cause = '') =>
  new ApiError('unreachable', 'could not reach the hub', cause, 'check that it runs, with mcphub status');

export function toApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  return new ApiError('internal', error instanceof Error ? error.message : String(error));
}
