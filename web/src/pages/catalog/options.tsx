import { ApiError, type RequestOf } from '../../api';
import { TextArea } from '../../ui';
import { draftOf, GrantFields, grantsOf, linesOf, ScriptsField, type GrantDraft } from '../../ui/install';

/** What an install takes beside the manifest's inputs. */
export interface Options {
  grants: GrantDraft;
  args: string;
  env: string;
  headers: string;
  allowScripts: boolean;
}

export const defaultOptions: Options = {
  grants: draftOf({ sandbox: true, read: [], write: [], net: '' }),
  args: '',
  env: '',
  headers: '',
  allowScripts: false,
};

const secretHelp = 'These are stored as typed, so write a credential as ${secret:NAME}.';

function pairsIn(text: string, form: RegExp, complaint: string): [string, string][] {
  return linesOf(text).map((line) => {
    const [, key, value = ''] = form.exec(line) ?? [];
    // The line may be a token without its key, so it is not shown.
    if (!key) throw new ApiError('invalid', complaint);
    return [key, value];
  });
}

export const headersIn = (text: string) =>
  pairsIn(text, /^([^\s:$]+)\s*:\s*(.*)$/, 'a header is not Name: value').map(([name, value]) => ({ name, value }));

/** Lines may be pasted from a shell or from a .env file. */
const environmentIn = (text: string) =>
  pairsIn(text, /^(?:export\s+)?([^\s=]+)\s*=\s*(.*)$/, 'an environment variable is not KEY=VALUE').map(
    ([key, value]) => [key, value.replace(/^"([^"]*)"$|^'([^']*)'$/, '$1$2')] as const,
  );

/** Leaves out what was typed for another kind of way, whose fields are hidden. An empty kind is not known yet. */
export function requestOf(options: Options, kind: string): RequestOf<'ServerService/InstallServer'> {
  const choices = { headers: !kind || kind === 'remote' ? headersIn(options.headers) : [] };
  if (kind === 'remote') return { choices, grants: { sandbox: true } };
  return {
    choices,
    grants: grantsOf(options.grants),
    args: linesOf(options.args),
    env: Object.fromEntries(environmentIn(options.env)),
    allowScripts: options.allowScripts,
  };
}

export function HeadersField(props: { value: string; onChange: (value: string) => void }) {
  return <TextArea label="Headers" mono rows={2} help={`Name: value, one on each line. ${secretHelp}`} {...props} />;
}

interface OptionProps {
  kind: string;
  value: Options;
  onChange: (value: Options) => void;
}

export function OptionFields({ kind, value, onChange }: OptionProps) {
  const bind = <Key extends keyof Options>(key: Key) => ({
    value: value[key],
    onChange: (to: Options[Key]) => onChange({ ...value, [key]: to }),
  });
  const runsHere = kind !== 'remote';
  return (
    <div class="catalog-options">
      {runsHere && (
        <details>
          <summary>Sandbox and grants</summary>
          <div class="stack">
            <GrantFields {...bind('grants')} container={kind === 'oci'} withDefault />
          </div>
        </details>
      )}
      <details>
        <summary>Advanced</summary>
        <div class="stack">
          {runsHere && (
            <>
              <TextArea label="Further arguments" mono rows={2} help="One on each line." {...bind('args')} />
              <TextArea
                label="Environment"
                mono
                rows={2}
                help={`KEY=VALUE or KEY="VALUE", one on each line. ${secretHelp}`}
                {...bind('env')}
              />
              <ScriptsField checked={value.allowScripts} onChange={bind('allowScripts').onChange} />
            </>
          )}
          {(!kind || !runsHere) && <HeadersField {...bind('headers')} />}
        </div>
      </details>
    </div>
  );
}
