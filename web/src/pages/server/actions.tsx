import { useState } from 'preact/hooks';
import { call, useUser, type ServerStatus } from '../../api';
import { href, navigate, serverHref } from '../../lib';
import { Button, Checkbox, ConfirmDialog, Dialog, ErrorNotice, toast, useAction } from '../../ui';
import { Login } from './login';
import { RollBackDialog, UpdateDialog } from './update';

const commands = {
  start: { rpc: 'ServerService/StartServer', done: 'Started' },
  stop: { rpc: 'ServerService/StopServer', done: 'Stopped' },
  restart: { rpc: 'ServerService/RestartServer', done: 'Restarted' },
} as const;

function useCommand(name: string, command: keyof typeof commands) {
  return useAction(async () => {
    await call(commands[command].rpc, { name });
    toast(`${commands[command].done} ${name}`);
  });
}

function RemoveDialog({ name, onClose }: { name: string; onClose: () => void }) {
  const [purge, setPurge] = useState(false);
  const remove = async () => {
    const { keptData } = await call('ServerService/RemoveServer', { name, purge });
    toast(keptData ? `Removed ${name}. Its data stays in ${keptData}` : `Removed ${name}`);
    // Waiting for its calls to end can take long enough for the user to have gone elsewhere.
    if (location.hash.split('?')[0] === serverHref(name)) navigate(href('/'), { replace: true });
  };
  return (
    <ConfirmDialog title={`Remove ${name}?`} confirm="Remove" danger onConfirm={remove} onClose={onClose}>
      <p>
        Hosts lose its tools at once. Its packages, settings and logins are deleted, as are the secrets made from its
        inputs. Its rules stay for the next server of this name.
      </p>
      <Checkbox label="Delete its data too" help="This cannot be undone." checked={purge} onChange={setPurge} />
    </ConfirmDialog>
  );
}

function AdminActions({ server }: { server: ServerStatus }) {
  const { name, state } = server;
  const [dialog, setDialog] = useState<'update' | 'roll back' | 'remove'>();
  const start = useCommand(name, 'start');
  const stop = useCommand(name, 'stop');
  const restart = useCommand(name, 'restart');
  const failed = [start, stop, restart].find(({ error }) => error);
  const isDown = state === 'stopped' || state === 'idle';
  const onClose = () => setDialog(undefined);
  return (
    <>
      <Button
        icon={isDown ? 'play' : 'refresh'}
        busy={start.busy || restart.busy}
        onClick={() => (isDown ? start : restart).run()}
      >
        {isDown ? 'Start' : 'Restart'}
      </Button>
      {state !== 'stopped' && (
        <Button icon="stop" busy={stop.busy} onClick={() => stop.run()}>
          Stop
        </Button>
      )}
      {server.updatable && (
        <Button icon="download" onClick={() => setDialog('update')}>
          Update
        </Button>
      )}
      {server.previousVersion !== '' && <Button onClick={() => setDialog('roll back')}>Roll back</Button>}
      <Button icon="trash" label="Remove" onClick={() => setDialog('remove')} />
      {dialog === 'update' && <UpdateDialog key="update" server={server} onClose={onClose} />}
      {dialog === 'roll back' && <RollBackDialog key="roll back" server={server} onClose={onClose} />}
      {dialog === 'remove' && <RemoveDialog name={name} onClose={onClose} />}
      {failed && (
        <Dialog title="That did not work" onClose={failed.reset}>
          <ErrorNotice error={failed.error} />
        </Dialog>
      )}
    </>
  );
}

export function Actions({ server }: { server: ServerStatus }) {
  const { admin } = useUser();
  return (
    <>
      <Login server={server} />
      {admin && <AdminActions server={server} />}
    </>
  );
}
