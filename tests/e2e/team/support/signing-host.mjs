// An official client that is given only the hub's URL, and signs its user in by itself.
import assert from 'node:assert/strict';
import * as modern from '@modelcontextprotocol/client';
import { UnauthorizedError } from '@modelcontextprotocol/sdk/client/auth.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { sdkClient } from '../../support/sdk.mjs';

/** The browser stops short of it, so nothing listens there. */
const REDIRECT = 'http://127.0.0.1:1/signed-in';

/** What an IDE keeps for the SDK. It starts empty. */
class Keychain {
  redirectUrl = REDIRECT;
  clientMetadata = {
    client_name: 'test-host',
    redirect_uris: [REDIRECT],
    grant_types: ['authorization_code', 'refresh_token'],
    token_endpoint_auth_method: 'none',
  };
  /** Each link that the user was sent to. */
  links = [];
  kept = {};

  redirectToAuthorization = (link) => void this.links.push(link);
  clientInformation = () => this.kept.client;
  saveClientInformation = (client) => void (this.kept.client = client);
  tokens = () => this.kept.tokens;
  saveTokens = (tokens) => void (this.kept.tokens = tokens);
  codeVerifier = () => this.kept.verifier;
  saveCodeVerifier = (verifier) => void (this.kept.verifier = verifier);
  discoveryState = () => this.kept.discovery;
  saveDiscoveryState = (discovery) => void (this.kept.discovery = discovery);
}

/** Does the whole flow, and returns `{client, transport, keychain}`. The client is closed when the test `t` ends. */
export async function signIn(t, hub, era, browser, path = '/mcp') {
  const keychain = new Keychain();
  const send = (url, init) => {
    const { origin } = new URL(url);
    assert.ok([hub.url, hub.provider.url].includes(origin), `the client was led to ${url}`);
    return (origin === hub.url ? hub.fetch : fetch)(url, init);
  };
  const [Transport, Unauthorized] =
    era === 'legacy'
      ? [StreamableHTTPClientTransport, UnauthorizedError]
      : [modern.StreamableHTTPClientTransport, modern.UnauthorizedError];
  const newTransport = () => new Transport(new URL(path, hub.url), { authProvider: keychain, fetch: send });

  const first = newTransport();
  await assert.rejects(sdkClient(era).connect(first), Unauthorized);
  const { searchParams } = await browser.openUntil(keychain.links[0], REDIRECT);
  assert.equal(searchParams.get('error'), null);
  await first.finishAuth(era === 'legacy' ? searchParams.get('code') : searchParams);

  const [client, transport] = [sdkClient(era), newTransport()];
  t.after(() => client.close());
  await client.connect(transport);
  return { client, transport, keychain };
}
