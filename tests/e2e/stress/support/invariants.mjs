// What must hold after a chaos run. Each check takes the evidence, and returns what breaks it. The hosts' account
// (`calls`, `changes`) is held against the servers' (`journal`), the hub's (`log`, `readings`) and the kernel's.
import { ONCE, READ, WRITE } from './load.mjs';
import { responsesOf } from './pooled.mjs';

const markOf = (record) => record.arguments?.match(/"(call-\d+)"/)?.[1];
const marksOf = (list) => new Set(list.map(({ mark }) => mark));
const repeatsAmong = (values) => [...Map.groupBy(values, (value) => value).values()].filter((all) => all.length > 1);

/** A call may go unanswered only if its host cancelled it, or if its connection closed because the hub was killed. */
function oneAnswer({ calls }) {
  return calls.filter((call) => {
    const answers = responsesOf(call).length;
    if (call.end === 'hung' || answers > 1 || (call.status ?? 200) !== 200) return true;
    return answers === 0 && !call.cancelled && !(call.end === 'closed' && call.metKill);
  });
}

function ownAnswer({ calls }) {
  return calls.filter(({ id, text, verdict, messages }) => {
    const isOwn = (found) => (text instanceof RegExp ? text.test(found) : found === text);
    return messages.some((message) => {
      if (message.method === 'notifications/progress') return !isOwn(message.params.message);
      if (message.method !== undefined) return false;
      return message.id !== id || (['ok', 'duplicate'].includes(verdict) && !isOwn(message.result.content[0]?.text));
    });
  });
}

function trueAnswer({ calls, journal }) {
  const ranAt = new Map(journal.map(({ mark, server }) => [mark, server]));
  return calls.filter(({ mark, server, verdict }) => {
    if (verdict === 'ok') return ranAt.get(mark) !== server;
    return ['refused', 'duplicate', 'absent'].includes(verdict) && ranAt.has(mark);
  });
}

/** Only guests are ever removed, only reads are ever denied, and only once-only calls are repeats. */
function justified({ calls }) {
  return calls.filter(({ server, tool, verdict }) => {
    if (verdict === 'absent') return !server.startsWith('guest-');
    return (verdict === 'refused' && tool !== READ) || (verdict === 'duplicate' && tool !== ONCE);
  });
}

const onceOnly = ({ journal }) => repeatsAmong(journal.filter(({ tool }) => tool === ONCE).map(({ text }) => text));

const noReplay = ({ journal }) => repeatsAmong(journal.filter(({ tool }) => tool === WRITE).map(({ mark }) => mark));

const changesKept = ({ readings }) => readings.filter(({ found, possible }) => !possible.includes(found));

function changesRecorded({ changes, log }) {
  const done = Map.groupBy(
    log.filter(({ outcome }) => outcome === 'ok'),
    ({ method }) => method,
  );
  const isIn = ({ method, mark }) => done.get(method)?.some((record) => record.arguments?.includes(`"${mark}"`));
  return changes.filter((change) => !isIn(change));
}

function answersRecorded({ calls, log }) {
  const ends = Map.groupBy(
    log.filter(({ intent }) => !intent),
    markOf,
  );
  return calls.filter(({ mark, verdict }) => {
    if (verdict === undefined) return false;
    const outcomes = ends.get(mark)?.map(({ outcome }) => outcome) ?? [];
    return outcomes.length !== 1 || (verdict !== 'absent' && outcomes[0] !== verdict);
  });
}

function writesRecorded({ journal, log }) {
  const marked = (wanted) => marksOf(log.filter(wanted).map((record) => ({ mark: markOf(record) })));
  const [intended, ended] = [marked(({ intent }) => intent), marked(({ intent }) => !intent)];
  return journal.filter(({ tool, mark }) => [WRITE, ONCE].includes(tool) && !(intended.has(mark) && ended.has(mark)));
}

const served = ({ calls }) => calls.find(({ verdict, cancelled }) => verdict === 'ok' && !cancelled);
const ran = ({ journal }, wanted) => journal.find(({ tool }) => tool === wanted);
const without = (list, unwanted) => list.filter((entry) => !unwanted(entry));
const withCall = (evidence, fields) => ({ calls: [{ ...served(evidence), ...fields }] });

/** `faults(evidence)` gives parts of the evidence, each of which `check` must object to in place of the real one. */
export const INVARIANTS = [
  {
    name: 'every call gets one answer, or its connection is closed by a kill of the hub',
    check: oneAnswer,
    faults: (real) => [
      withCall(real, { messages: [], end: 'hung' }),
      withCall(real, { messages: [], end: 'whole' }),
      withCall(real, { messages: [], end: 'closed', metKill: false }),
      withCall(real, { messages: [...served(real).messages, ...served(real).messages] }),
    ],
  },
  {
    name: "no call gets another's answer or progress",
    check: ownAnswer,
    faults: (real) => [
      withCall(real, { id: -1 }),
      withCall(real, { messages: [{ id: served(real).id, result: { content: [{ text: 'call-0' }] } }] }),
      withCall(real, { messages: [{ method: 'notifications/progress', params: { message: 'call-0' } }] }),
    ],
  },
  {
    name: 'a call that succeeded ran at its own server, and one that was refused ran nowhere',
    check: trueAnswer,
    faults: (real) => [withCall(real, { server: 'another' }), withCall(real, { verdict: 'refused' })],
  },
  {
    name: 'no call is turned down without a cause',
    check: justified,
    faults: (real) =>
      ['absent', 'refused', 'duplicate'].map((verdict) => withCall(real, { verdict, server: 'local', tool: WRITE })),
  },
  {
    name: 'no once-only call runs twice',
    check: onceOnly,
    faults: (real) => [{ journal: [...real.journal, { ...ran(real, ONCE), mark: 'call-0' }] }],
  },
  {
    name: 'no write is sent twice',
    check: noReplay,
    faults: (real) => [{ journal: [...real.journal, ran(real, WRITE)] }],
  },
  {
    name: 'no acknowledged change is lost',
    check: changesKept,
    faults: ({ readings }) => [{ readings: [{ ...readings.findLast(({ found }) => found), found: undefined }] }],
  },
  {
    name: 'every acknowledged change is in the log',
    check: changesRecorded,
    faults: ({ log, changes }) => [{ log: without(log, (record) => record.arguments?.includes(changes[0].mark)) }],
  },
  {
    name: 'every answered call is in the log once, with the outcome that its host saw',
    check: answersRecorded,
    faults: (real) => [
      { log: without(real.log, (record) => markOf(record) === served(real).mark) },
      withCall(real, { verdict: 'unknown' }),
    ],
  },
  {
    name: 'every write that a server got has an intent and an end in the log',
    check: writesRecorded,
    faults: (real) =>
      [true, undefined].map((intent) => ({
        log: without(real.log, (record) => record.intent === intent && markOf(record) === ran(real, WRITE).mark),
      })),
  },
];
