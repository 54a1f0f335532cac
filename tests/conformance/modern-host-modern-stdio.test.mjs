import { test } from 'node:test';
import { MODERN } from '../e2e/support/revisions.mjs';
import { judgeHub } from './support/server-scenarios.mjs';

test(`the hub conforms to ${MODERN} in front of a modern server on stdio`, (t) =>
  judgeHub(t, { revision: MODERN, era: 'modern', transport: 'stdio' }));
