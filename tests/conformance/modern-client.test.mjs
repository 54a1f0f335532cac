import { MODERN } from '../e2e/support/revisions.mjs';
import { testClientScenarios } from './support/client-scenarios.mjs';

testClientScenarios(MODERN);
