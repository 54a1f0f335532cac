import { useId, useState } from 'preact/hooks';
import { useQuery, type GetInfoResponse, type GetInfoResponse_Way as Way, type Listing } from '../../api';
import { serverHref } from '../../lib';
import { Dialog, ExternalLink, KeyValues, Loaded, Untrusted, Warnings } from '../../ui';
import { Install } from './install';

/** What a listing has as its registry if it is in the hub's own catalog. */
export const builtIn = 'catalog';

const kindNames: Partial<Record<string, string>> = {
  npm: 'npm package',
  pypi: 'Python package',
  oci: 'Container image',
  mcpb: 'Bundle',
  remote: 'Remote server',
};

/** The hub is told only a kind, and takes the first way of that kind which works. */
function oneOfEachKind(ways: Way[]): Way[] {
  const rank = ({ preferred, obstacle }: Way) => (preferred ? 0 : obstacle ? 2 : 1);
  const usableFirst = [...ways].sort((a, b) => rank(a) - rank(b));
  return usableFirst.filter((way, at) => usableFirst.findIndex(({ kind }) => kind === way.kind) === at);
}

function WayChoice({ ways, chosen, onChange }: { ways: Way[]; chosen: Way; onChange: (kind: string) => void }) {
  const group = useId();
  return (
    <fieldset class="catalog-ways">
      <legend>How it runs</legend>
      {ways.map(({ kind, identifier, version, obstacle }) => (
        <label key={kind}>
          <input type="radio" name={group} checked={kind === chosen.kind} onChange={() => onChange(kind)} />
          <span class="grow">
            <strong>
              <Untrusted text={kindNames[kind] ?? kind} />
            </strong>
            <span class="muted">
              <Untrusted text={`${identifier} ${version}`} mono />
            </span>
            {obstacle && (
              <span class="catalog-obstacle small">
                <Untrusted text={obstacle} />
              </span>
            )}
          </span>
        </label>
      ))}
    </fieldset>
  );
}

function About({ listing, info }: { listing: Listing; info: GetInfoResponse }) {
  const installed = listing.installedAs.map((name) => (
    <a key={name} href={serverHref(name)}>
      {name}
    </a>
  ));
  return (
    <div class="stack catalog-about">
      <p>
        <Untrusted text={listing.description} />
      </p>
      <KeyValues
        items={[
          ['Listed as', <Untrusted text={listing.name} mono />],
          ['Version', listing.version],
          ['Publisher', listing.publisher],
          ['Listed in', listing.registry === builtIn ? 'The built-in catalog' : listing.registry],
          ['Website', info.website && <ExternalLink url={info.website} />],
          ['Installed as', installed.length > 0 && <div class="row">{installed}</div>],
        ]}
      />
      <Warnings texts={info.warnings} />
    </div>
  );
}

interface EntryProps {
  name: string;
  /** Empty for the catalog, or for whichever has the name. */
  registry: string;
  onClose: () => void;
}

export function EntryDialog({ name, registry, onClose }: EntryProps) {
  // With the `@` it cannot be taken for an installed server of the same name.
  const query = useQuery('RegistryService/GetInfo', { name: `${name}@`, registry });
  const [kind, setKind] = useState<string>();
  const listing = query.data?.server;
  const ways = oneOfEachKind(query.data?.ways ?? []);
  const way = ways.find((each) => each.kind === kind) ?? ways[0];
  return (
    <Dialog title={listing?.title || name} size="side" onClose={onClose}>
      <Loaded query={query} lines={8}>
        {(info) => {
          const about = listing && <About listing={listing} info={info} />;
          if (!way) return [about, <Warnings texts={['Its manifest names no way to run it.']} />];
          return (
            <Install source={name} registry={registry} way={way} onClose={onClose}>
              {about}
              <WayChoice ways={ways} chosen={way} onChange={setKind} />
            </Install>
          );
        }}
      </Loaded>
    </Dialog>
  );
}
