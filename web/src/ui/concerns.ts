import type { ServerStatus } from '../api';

/** Something about a server that a person should look at. */
export interface Concern {
  /** A warning's code, or a state. */
  code: string;
  tone: 'danger' | 'warning';
  /** It reads on from the server's name. */
  title: string;
  detail: string;
  /** The tab of the server's page that deals with it, and what one does there. */
  tab?: string;
  action: string;
}

type Remedy = Pick<Concern, 'title' | 'tab' | 'action'>;

const troubledStates: Partial<Record<string, string>> = {
  failed: 'has failed',
  unhealthy: 'is unhealthy',
  restarting: 'is restarting',
};

const review = { tab: 'changes', action: 'Review' };
const grants = { tab: 'sandbox', action: 'See grants' };
const settings = { title: 'has a setting without effect', tab: 'settings', action: 'See settings' };
const remedies: Partial<Record<string, Remedy>> = {
  'needs-login': { title: 'needs your login', action: 'Log in' },
  'definitions-held': { title: 'has changed its definitions', ...review },
  'wording-changed': { title: 'has reworded its definitions', ...review },
  'suspect-text': { title: 'has suspect text', tab: 'findings', action: 'See findings' },
  'egress-refused': { title: 'was refused a connection', ...grants },
  'grant-missing': { title: 'is granted a missing path', ...grants },
  'listing-failed': { title: 'could not list its tools', tab: 'logs', action: 'See logs' },
  'definition-left-out': { title: 'has an unusable definition', action: 'Open' },
  withdrawn: { title: 'was withdrawn', action: 'Open' },
  'cap-ignored': settings,
  'never-shared': settings,
};

/** One for a troubled state, and one for each kind of warning. */
export function concernsOf({ state, lastError, warnings }: ServerStatus): Concern[] {
  const found = new Map<string, Concern>();
  const title = troubledStates[state];
  if (title) {
    const tone = state === 'failed' ? 'danger' : 'warning';
    found.set(state, { code: state, tone, title, detail: lastError, tab: 'logs', action: 'See logs' });
  }
  for (const { code, message: whole } of warnings) {
    // The concern's own link leads to what these commands show.
    const message = whole.replace(/; see mcphub (review|scan) \S+$/, '');
    const earlier = found.get(code)?.detail;
    const remedy = remedies[code] ?? { title: 'has a warning', action: 'Open' };
    found.set(code, { code, tone: 'warning', detail: earlier ? `${earlier}\n${message}` : message, ...remedy });
  }
  return [...found.values()];
}
