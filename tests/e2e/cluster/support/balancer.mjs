// Real nginx, as a plain round-robin balancer.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Exchange } from '../../support/exchange.mjs';
import { freeAddress } from '../../support/ports.mjs';
import { Service } from './service.mjs';

/** nginx tries the next node if it cannot connect, and never repeats a POST that it has sent. */
const configuration = (address, upstreams) => `
  daemon off;
  master_process off;
  pid nginx.pid;
  events { worker_connections 1024; }
  http {
    access_log off;
    ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path temp;`).join(' ')}
    upstream nodes { ${upstreams.map((upstream) => `server ${upstream} max_fails=0;`).join(' ')} }
    server {
      listen ${address};
      location / {
        proxy_pass http://nodes;
        proxy_http_version 1.1;
        proxy_set_header Host $http_host;
        proxy_buffering off;
        proxy_next_upstream error;
        proxy_read_timeout 1h;
        add_header X-Upstream $upstream_addr always;
      }
    }
  }`;

/** The address of the node that got a request which went through the balancer. */
export const upstreamOf = (exchange) => exchange.headers['x-upstream']?.split(', ').at(-1);

/** Returns a `Service` with its `url`, which does not run yet, and `serving` to wait for it. */
export async function newBalancer(parent, upstreams) {
  const [directory, address] = [mkdtempSync(join(parent, 'nginx-')), await freeAddress()];
  writeFileSync(join(directory, 'nginx.conf'), configuration(address, upstreams));
  const nginx = new Service('nginx', '-p', directory, '-c', 'nginx.conf', '-e', 'stderr');
  const url = `http://${address}`;
  const serving = () => nginx.until(async () => (await new Exchange(`${url}/readyz`).finished()).status === 200);
  return Object.assign(nginx, { url, serving });
}
