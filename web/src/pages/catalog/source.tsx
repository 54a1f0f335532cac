import { useState } from 'preact/hooks';
import { call } from '../../api';
import { navigate, serverHref } from '../../lib';
import { Button, Dialog, ErrorNotice, Form, Segmented, TextField, toast, useCancellable } from '../../ui';
import { Install } from './install';
import { HeadersField, headersIn } from './options';

const kinds = [
  { id: 'package', label: 'Package or manifest' },
  { id: 'remote', label: 'Remote server' },
];

/** Nothing is fetched or run here, so there is no plan to show. */
function AddRemote({ onClose }: { onClose: () => void }) {
  const [url, setUrl] = useState('');
  const [name, setName] = useState('');
  const [headers, setHeaders] = useState('');
  const add = useCancellable(async (signal) => {
    const request = { name: name.trim(), remote: { url: url.trim(), headers: headersIn(headers) } };
    await call('ServerService/AddServer', request, signal);
    toast(`Added ${request.name}`);
    navigate(serverHref(request.name));
  });
  return (
    <Form label="Add a remote server" onSubmit={add.run}>
      <TextField label="URL" required mono placeholder="https://example.com/mcp" value={url} onChange={setUrl} />
      <TextField label="Name" required help="Its tools are named NAME__TOOL." value={name} onChange={setName} />
      <HeadersField value={headers} onChange={setHeaders} />
      <ErrorNotice error={add.error} />
      <div class="dialog-footer">
        <Button onClick={onClose}>Cancel</Button>
        <Button type="submit" variant="primary" busy={add.busy}>
          Add the server
        </Button>
      </div>
    </Form>
  );
}

export function SourceDialog({ onClose }: { onClose: () => void }) {
  const [kind, setKind] = useState('package');
  const [source, setSource] = useState('');
  return (
    <Dialog title="Install from a source" size="side" onClose={onClose}>
      <Segmented label="Kind of source" options={kinds} value={kind} onChange={setKind} />
      {kind === 'remote' ? (
        <AddRemote onClose={onClose} />
      ) : (
        <Install source={source.trim()} onClose={onClose}>
          <TextField
            label="Source"
            required
            mono
            placeholder="npm:PACKAGE"
            help="npm:PACKAGE, pypi:PACKAGE, oci:IMAGE, or the URL of a server.json or of a bundle."
            value={source}
            onChange={setSource}
          />
        </Install>
      )}
    </Dialog>
  );
}
