import { useRef, useState } from 'preact/hooks';
import { call, useQuery, type Setting } from '../../api';
import {
  Badge,
  Button,
  ConfirmDialog,
  ErrorNotice,
  Loaded,
  revealPlain,
  riskClasses,
  Section,
  Select,
  TextArea,
  TextField,
  toast,
  Untrusted,
  useAction,
} from '../../ui';
import { ownName } from './item-list';

const titles = { calls: 'Calls', running: 'Running', trust: 'Trust', login: 'Logging in', tools: 'Single tools' };

function titleOf({ key }: Setting): string {
  if (/^(default|validate|repeat-window|max-text|timeout|max-time|input-timeout)$/.test(key)) return titles.calls;
  if (/^(changes|screen)$/.test(key)) return titles.trust;
  if (/^(oauth|private)/.test(key)) return titles.login;
  return key.includes('.') ? titles.tools : titles.running;
}

/** The description of a setting with a fixed set of values ends by listing them. */
function choicesOf({ key, description }: Setting): string[] | undefined {
  if (key.startsWith('risk.')) return riskClasses;
  return /: ((?:[\w-]+, )*[\w-]+ or [\w-]+)$/.exec(description)?.[1]?.split(/, | or /);
}

/** Without a value it goes back to its default. */
async function store(server: string, key: string, value?: string) {
  const values = value === undefined ? {} : { [key]: value };
  const { settings } = await call('HubService/UpdateSettings', { server, values, updateMask: { paths: [key] } });
  toast(`${value === undefined ? 'Reset' : 'Saved'} ${key}`);
  return settings[0];
}

function SettingRow({ server, listed, reload }: { server: string; listed: Setting; reload: () => void }) {
  const [draft, setDraft] = useState<string>();
  // What the hub answered stands in until the list has been read again.
  const [saved, setSaved] = useState<{ over: Setting; setting?: Setting }>();
  const setting = (saved?.over === listed && saved.setting) || listed;
  const value = draft ?? setting.value;
  const form = useRef<HTMLFormElement>(null);
  const { key } = setting;
  const save = useAction(async (to?: string) => {
    setSaved({ over: listed, setting: await store(server, key, to) });
    // What was typed meanwhile stays.
    setDraft((typed) => (typed === draft ? undefined : typed));
    // The button that was pressed goes away.
    if (form.current?.contains(document.activeElement)) form.current.querySelector<HTMLElement>('.input')?.focus();
    reload();
  });
  // Reset takes the place of Save, where the second half of a double click would land on it.
  const reset = ({ detail }: MouseEvent) => {
    if (detail < 2) save.run();
  };
  const { error } = save;
  const choices = choicesOf(setting);
  const field = {
    label: key,
    hideLabel: true,
    value,
    error: error && [error.cause || error.message, error.hint].filter(Boolean).join('; '),
    onChange: (text: string) => {
      setDraft(text);
      save.reset();
    },
  };
  const edited = value !== setting.value;
  return (
    <form
      ref={form}
      class="server-setting"
      onSubmit={(event) => {
        event.preventDefault();
        if (edited) save.run(value.trim() || undefined);
      }}
    >
      <div>
        <div class="row">
          <strong>
            <Untrusted text={key} mono />
          </strong>
          {!setting.isDefault && <Badge tone="info">changed</Badge>}
        </div>
        <p class="muted small">{setting.description}</p>
      </div>
      {choices ? <Select {...field} options={choices} /> : <TextField {...field} placeholder="Not set" />}
      <div class="row">
        {edited && (
          <Button type="submit" variant="primary" label={`Save ${revealPlain(key)}`} busy={save.busy}>
            Save
          </Button>
        )}
        {!edited && !setting.isDefault && (
          <Button label={`Reset ${revealPlain(key)}`} busy={save.busy} onClick={reset}>
            Reset
          </Button>
        )}
      </div>
    </form>
  );
}

function OverrideDialog({ server, onSaved, onClose }: { server: string; onSaved: () => void; onClose: () => void }) {
  const listing = useQuery('GatewayService/ListTools', { server, all: true });
  const [tool, setTool] = useState('');
  const [risk, setRisk] = useState('');
  const [description, setDescription] = useState('');
  const save = async () => {
    if (risk) await store(server, `risk.${tool}`, risk);
    if (description.trim()) await store(server, `description.${tool}`, description.trim());
    onSaved();
  };
  const names = (listing.data?.tools ?? []).map(({ name }) => ({ value: name, label: ownName(server, name) }));
  const risks = [{ value: '', label: 'As it is' }, ...riskClasses];
  return (
    <ConfirmDialog
      title="Override a tool"
      confirm="Save"
      disabled={!risk && !description.trim()}
      onConfirm={save}
      onClose={onClose}
    >
      <ErrorNotice error={listing.error} onRetry={listing.reload} />
      <Select
        label="Tool"
        required
        options={[{ value: '', label: 'Choose…' }, ...names]}
        value={tool}
        onChange={setTool}
      />
      <Select label="Risk" options={risks} value={risk} onChange={setRisk} />
      <TextArea
        label="Description"
        help="Hosts see it in place of the server’s."
        value={description}
        onChange={setDescription}
      />
    </ConfirmDialog>
  );
}

export function Settings({ name, remote }: { name: string; remote: boolean }) {
  const query = useQuery('HubService/GetSettings', { server: name }, { pollMs: 10_000 });
  const [overriding, setOverriding] = useState(false);
  const rowsOf = (settings: Setting[], title: string) => {
    const own = settings.filter((setting) => titleOf(setting) === title);
    return (
      own.length > 0 && (
        <div class="card server-settings">
          {own.map((setting) => (
            <SettingRow key={setting.key} server={name} listed={setting} reload={query.reload} />
          ))}
        </div>
      )
    );
  };
  return (
    <Loaded query={query} lines={8}>
      {({ settings }) => (
        <div class="stack server-groups">
          {[titles.calls, titles.running, titles.trust, ...(remote ? [titles.login] : [])].map((title) => (
            <Section key={title} title={title}>
              {rowsOf(settings, title)}
            </Section>
          ))}
          <Section
            title={titles.tools}
            description="Give a tool another risk class or description."
            actions={
              <Button icon="plus" onClick={() => setOverriding(true)}>
                Override a tool
              </Button>
            }
          >
            {rowsOf(settings, titles.tools)}
          </Section>
          {overriding && <OverrideDialog server={name} onSaved={query.reload} onClose={() => setOverriding(false)} />}
        </div>
      )}
    </Loaded>
  );
}
