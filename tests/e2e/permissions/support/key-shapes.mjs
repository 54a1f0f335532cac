// Values that have the shape of well-known keys. They are made at run time, and open nothing.
import { randomInt } from 'node:crypto';

const UPPER = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567';
const MIXED = `${UPPER}abcdefghijklmnopqrstuvwxyz0189`;
const DIGITS = '0123456789';

export const randomText = (length, alphabet = MIXED) =>
  Array.from({ length }, () => alphabet[randomInt(alphabet.length)]).join('');

const encoded = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
const armour = (edge) => `-----${edge} ${['PRIVATE', 'KEY'].join(' ')}-----`;

/** One value of each format, as `{format, text, core}`. `core` is the part that must never be seen. */
export function keyShapes() {
  const shape = (format, prefix, core, suffix = '') => ({ format, core, text: prefix + core + suffix });
  return [
    shape('AWS', 'AKIA', randomText(16, UPPER)),
    shape('GitHub', 'ghp_', randomText(36)),
    shape('GitHub fine-grained', `github_pat_${randomText(22)}_`, randomText(59)),
    shape('GitLab', 'glpat-', randomText(20)),
    shape('Slack', `xoxb-${randomText(12, DIGITS)}-${randomText(13, DIGITS)}-`, randomText(24)),
    shape('Stripe', 'sk_live_', randomText(24)),
    shape('Google', 'AIza', randomText(35)),
    shape('JWT', `${encoded({ alg: 'HS256', typ: 'JWT' })}.${encoded({ sub: 'nobody' })}.`, randomText(43)),
    shape('PEM', `${armour('BEGIN')}\n${randomText(64)}\n`, randomText(64), `\n${armour('END')}`),
    shape('mcphub', 'mcphub_', randomText(64, `${DIGITS}abcdef`)),
  ];
}

/** Sixteen digits with the check digit of a payment card, or with a wrong one. */
export function cardShape({ valid = true } = {}) {
  const body = `4${randomText(14, DIGITS)}`;
  const sum = [...body].reduce((total, digit, at) => total + Number(at % 2 ? digit : '0246813579'[digit]), 0);
  return body + (((valid ? 1000 : 1001) - sum) % 10);
}
