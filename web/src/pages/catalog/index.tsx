import { useState } from 'preact/hooks';
import { call, stream, useLoad, useServers, type Listing } from '../../api';
import { href, plural, setParams, useDebounced, useParam } from '../../lib';
import { Badge, Button, EmptyState, Loaded, Notice, PageHeader, SearchBox, Untrusted, Warnings } from '../../ui';
import { builtIn, EntryDialog } from './entry';
import { SourceDialog } from './source';
import './catalog.css';

const mostHits = 60;

/** A search would wait for a registry's first sync by itself, but could not say how far that is. */
function useSearch(query: string) {
  const [progress, setProgress] = useState('');
  const installed = useServers().data?.list.length;
  const load = async (signal: AbortSignal) => {
    try {
      if (query)
        for await (const report of stream('RegistryService/SyncRegistries', { onlyFirst: true }, signal))
          if (report.progress) setProgress(report.progress);
    } finally {
      setProgress('');
    }
    return { query, ...(await call('RegistryService/Search', { query, limit: query ? mostHits : 0 }, signal)) };
  };
  // Hits say what is installed, so they are asked for again when that changes.
  const key = installed === undefined ? null : `${installed}/${query}`;
  return { hits: useLoad(key, load, { keep: true }), progress };
}

function Hit({ listing, search }: { listing: Listing; search: string }) {
  const { name, title, description, publisher, registry, installedAs, kinds, status } = listing;
  const address = href('/catalog', { q: search, entry: name, registry: registry === builtIn ? undefined : registry });
  return (
    <li class="card catalog-hit">
      <div class="catalog-hit-head">
        <span class="catalog-initial" aria-hidden="true">
          {/[\p{L}\p{N}]/u.exec(title || name.slice(name.indexOf('/') + 1))?.[0]}
        </span>
        <div class="grow">
          <a href={address}>
            <Untrusted text={title || name} clamp={1} />
          </a>
          <div class="muted small">
            <Untrusted text={registry === builtIn || !title ? publisher : name} clamp={1} />
          </div>
        </div>
        {installedAs.length > 0 && <Badge tone="success">installed</Badge>}
      </div>
      <p class="muted grow">
        <Untrusted text={description} clamp={2} />
      </p>
      <div class="row catalog-badges">
        {search && registry === builtIn && <Badge tone="info">built in</Badge>}
        {status !== 'active' && <Badge tone="warning">{status}</Badge>}
        {kinds.map((kind) => (
          <Badge key={kind}>
            <Untrusted text={kind} />
          </Badge>
        ))}
      </div>
    </li>
  );
}

export function CatalogPage() {
  const [search, setSearch] = useParam('q');
  const [entry] = useParam('entry');
  const [registry] = useParam('registry');
  const [typing, setTyping] = useState(false);
  const { hits, progress } = useSearch(useDebounced(search.trim(), 250));
  const fromSource = (
    <Button icon="plus" onClick={() => setTyping(true)}>
      Install from a source
    </Button>
  );
  const count = hits.data?.servers.length ?? 0;
  const found = count === mostHits ? `The best ${mostHits} matches` : plural(count, 'match', 'matches');

  return (
    <>
      <PageHeader
        title="Catalog"
        description="Servers that are built into the hub, and those of its registries."
        actions={fromSource}
      />
      <div class="stack">
        <div class="row spread catalog-search">
          <SearchBox
            label="Search the catalog"
            placeholder="Search the catalog and the registries"
            value={search}
            onChange={setSearch}
          />
          <span class="row muted small" role="status">
            {hits.loading && <span class="spinner" />}
            {hits.loading ? 'Searching' : hits.data && (hits.data.query ? found : plural(count, 'built-in server'))}
          </span>
        </div>
        {progress && (
          <Notice title="Reading the registries for the first time">
            <Untrusted text={progress} />
          </Notice>
        )}
        <Loaded query={hits} lines={8}>
          {({ servers, warnings }) => (
            <>
              <Warnings texts={warnings} />
              {servers.length ? (
                <ul class="catalog-hits" aria-label="Servers">
                  {servers.map((listing) => (
                    <Hit key={`${listing.registry}/${listing.name}`} listing={listing} search={search} />
                  ))}
                </ul>
              ) : (
                <EmptyState icon="search" title="Nothing was found">
                  Try other words. A package, an image or a URL that no registry lists can be installed from its source.
                </EmptyState>
              )}
            </>
          )}
        </Loaded>
      </div>
      {entry && (
        <EntryDialog
          key={`${registry}/${entry}`}
          name={entry}
          registry={registry}
          onClose={() => setParams({ entry: undefined, registry: undefined })}
        />
      )}
      {typing && <SourceDialog onClose={() => setTyping(false)} />}
    </>
  );
}
