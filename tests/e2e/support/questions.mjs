// What servers ask hosts in these tests, and what hosts answer.

/** The capabilities of a host that takes every question. */
export const ANSWERS_ALL = { elicitation: { form: {}, url: {} }, sampling: {}, roots: { listChanged: true } };

export const form = (message = 'Who is there?') => ({
  method: 'elicitation/create',
  params: { message, requestedSchema: { type: 'object', properties: { name: { type: 'string' } } } },
});

/** Nothing opens the link. Only a legacy server gives it an id. */
export const link = (era) => ({
  method: 'elicitation/create',
  params: {
    mode: 'url',
    message: 'Sign in',
    url: 'https://login.invalid/start?state=1',
    ...(era === 'legacy' && { elicitationId: 'sign-in' }),
  },
});

export const sample = (text = 'Say something') => ({
  method: 'sampling/createMessage',
  params: { messages: [{ role: 'user', content: { type: 'text', text } }], systemPrompt: 'Be brief', maxTokens: 10 },
});

export const ROOTS = { method: 'roots/list' };

export const filledIn = (name = 'Ada') => ({ action: 'accept', content: { name } });
export const SAMPLED = { role: 'assistant', model: 'test-model', content: { type: 'text', text: 'Something' } };
export const ROOTS_GIVEN = { roots: [{ uri: 'file:///project', name: 'Project' }] };

export function answerTo({ method, params }) {
  if (method === 'roots/list') return ROOTS_GIVEN;
  if (method === 'sampling/createMessage') return SAMPLED;
  return params.mode === 'url' ? { action: 'accept' } : filledIn();
}
