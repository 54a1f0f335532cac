import { useState } from 'preact/hooks';
import { call, type Grants, type ServerStatus } from '../../api';
import { Button, Card, ConfirmDialog, EmptyState, KeyValues, Notice, toast } from '../../ui';
import { draftOf, GrantFields, grantsOf, monoLines, networkText } from '../../ui/install';
import { confinementNames } from './facts';

const without = (paths: string[], others: string[]) => paths.filter((path) => !others.includes(path));

/** Only what differs is sent: granting a path again would accept wherever it leads by now. */
function difference(before: Grants, after: Grants) {
  const write = without(after.write, before.write);
  return {
    write,
    read: without(without(after.read, after.write), without(before.read, before.write)),
    revoke: without([...before.read, ...before.write], [...after.read, ...after.write]),
    net: after.net === before.net ? '' : after.net,
    sandbox: after.sandbox === before.sandbox ? undefined : after.sandbox,
  };
}

function GrantDialog({ server, grants, onClose }: { server: ServerStatus; grants: Grants; onClose: () => void }) {
  const [before] = useState(draftOf(grants));
  const [draft, setDraft] = useState(before);
  const save = async () => {
    await call('TrustService/ChangeGrants', { server: server.name, ...difference(grantsOf(before), grantsOf(draft)) });
    toast(`Changed the grants of ${server.name}`);
  };
  return (
    <ConfirmDialog
      title="Change the grants"
      confirm="Save"
      disabled={draft === before}
      onConfirm={save}
      onClose={onClose}
    >
      <GrantFields value={draft} onChange={setDraft} container={false} withDefault={!before.net} />
      <p class="muted small">Saving restarts the server. Calls in flight finish first.</p>
    </ConfirmDialog>
  );
}

export function Sandbox({ server }: { server: ServerStatus }) {
  const [editing, setEditing] = useState(false);
  const { confinement, grants } = server;
  if (confinement === 'remote' || !grants)
    return (
      <EmptyState icon="shield" title="It runs elsewhere">
        A remote server has no process on this machine, so there is nothing to confine.
      </EmptyState>
    );
  const isOpen = confinement === 'none';
  const isContainer = confinement === 'container';
  const network = isContainer && grants.net !== 'none' ? 'What its engine gives it' : networkText(grants.net);
  return (
    <>
      {isOpen && (
        <Notice tone="warning" title="It has no sandbox">
          It runs with all the rights of the hub’s user, whatever it is granted.
        </Notice>
      )}
      <Card
        title="Grants"
        description={
          isContainer
            ? 'A container’s mounts and network are set when it is installed.'
            : 'What it may reach beside its own package and data.'
        }
        actions={
          !isContainer && (
            <Button icon="edit" onClick={() => setEditing(true)}>
              Change
            </Button>
          )
        }
      >
        <KeyValues
          items={[
            ['Runs', confinementNames[confinement]],
            ['May read', monoLines(grants.read) || (isOpen ? 'Anything' : 'Nothing more')],
            ['May write', monoLines(grants.write) || (isOpen ? 'Anything' : 'Nothing more')],
            ['Network', network || 'Anything'],
          ]}
        />
      </Card>
      {editing && <GrantDialog server={server} grants={grants} onClose={() => setEditing(false)} />}
    </>
  );
}
