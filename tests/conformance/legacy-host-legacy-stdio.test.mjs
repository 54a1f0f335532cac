import { test } from 'node:test';
import { LEGACY } from '../e2e/support/revisions.mjs';
import { judgeHub } from './support/server-scenarios.mjs';

test(`the hub conforms to ${LEGACY} in front of a legacy server on stdio`, (t) =>
  judgeHub(t, { revision: LEGACY, era: 'legacy', transport: 'stdio' }));
