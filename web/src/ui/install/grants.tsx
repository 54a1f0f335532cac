import { ApiError, type Grants } from '../../api';
import { Checkbox, Select, TextArea, TextField } from '../fields';

/** Grants as a form holds them. */
export interface GrantDraft {
  sandbox: boolean;
  read: string;
  write: string;
  /** A key of `networks`, `list`, or empty for the server's default. */
  net: string;
  hosts: string;
}

const networks = new Map([
  ['none', 'None'],
  ['public', 'The internet'],
  ['host', 'All that the hub’s machine reaches'],
]);

export const networkText = (net: string) => networks.get(net) ?? net.replaceAll(',', ', ');

export const linesOf = (text: string) =>
  text
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);

export function draftOf({ sandbox, read, write, net }: Grants): GrantDraft {
  const isList = net !== '' && !networks.has(net);
  return {
    sandbox,
    read: read.join('\n'),
    write: write.join('\n'),
    net: isList ? 'list' : net,
    hosts: isList ? net : '',
  };
}

/** An empty list would mean the default network, which is far more than was asked for. */
function hostList(text: string): string {
  const hosts = text.split(/[\s,;]+/).filter(Boolean);
  if (!hosts.length) throw new ApiError('invalid', 'no host is named', '', 'name one, or choose the network None');
  return hosts.join(',');
}

export const grantsOf = ({ sandbox, read, write, net, hosts }: GrantDraft): Grants => ({
  sandbox,
  read: linesOf(read),
  write: linesOf(write),
  net: net === 'list' ? hostList(hosts) : net,
});

interface GrantProps {
  value: GrantDraft;
  onChange: (value: GrantDraft) => void;
  /** A container is its own sandbox. */
  container: boolean;
  /** The network may be left to the hub. */
  withDefault?: boolean;
}

export function GrantFields({ value, onChange, container, withDefault }: GrantProps) {
  const bind = <Key extends keyof GrantDraft>(key: Key) => ({
    value: value[key],
    onChange: (to: GrantDraft[Key]) => onChange({ ...value, [key]: to }),
  });
  const options = [
    ...(withDefault ? [{ value: '', label: 'The default for this server' }] : []),
    ...[...networks].map(([net, label]) => ({ value: net, label })),
    { value: 'list', label: 'Only some hosts' },
  ];
  const paths = { mono: true, rows: 2, help: 'Absolute paths on the hub’s machine, one on each line.' };
  return (
    <>
      {!container && (
        <Checkbox
          label="Run it in a sandbox"
          help={
            value.sandbox
              ? 'It sees its own package and data, and what is granted below.'
              : 'Without one it has all the rights of the hub’s user, whatever it is granted.'
          }
          checked={value.sandbox}
          onChange={bind('sandbox').onChange}
        />
      )}
      <TextArea label="May read" {...paths} {...bind('read')} />
      <TextArea label="May write" {...paths} {...bind('write')} />
      <Select label="Network" options={options} {...bind('net')} />
      {value.net === 'list' && (
        <TextField label="Hosts" required mono placeholder="api.example.com:443, *.example.org" {...bind('hosts')} />
      )}
    </>
  );
}
