import { test } from 'node:test';
import { MODERN } from '../e2e/support/revisions.mjs';
import { judgeHub } from './support/server-scenarios.mjs';

test(`the hub conforms to ${MODERN} in front of a legacy server on stdio`, (t) =>
  judgeHub(t, { revision: MODERN, era: 'legacy', transport: 'stdio' }));
