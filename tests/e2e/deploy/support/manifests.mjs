// The containers of the cluster's manifests, in one shape: `{name, args, env, mount, files, probes}`. `files` are the
// secrets that a container finds in the folder `mount`, and `probes` are URLs that must answer 200.
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parse, parseAllDocuments } from 'yaml';
import { CHECKOUT } from '../../support/paths.mjs';

const read = (file) => readFileSync(join(CHECKOUT, 'deploy', file), 'utf8');

const imageEnv = (image) =>
  image === 'mcphub' ? Object.fromEntries([read('container/Dockerfile').match(/^ENV (CRED\w+)=(.*)/m).slice(1)]) : {};

export function composeContainers(image, host) {
  const { services, secrets } = parse(read('cluster/compose.yaml'), { merge: true });
  return Object.entries(services)
    .filter(([, service]) => service.image === image)
    .map(([name, service]) => ({
      name,
      // Outside a container the machine's name is not the node's, so what the hub would take from it is said.
      args: [
        ...service.command.map((word) => word.replace(/\$\{MCPHUB_HOST.*?\}/, host)),
        ...(service.hostname ? [`--set=node-name=${service.hostname}`] : []),
      ],
      env: { ...imageEnv(image), ...service.environment },
      mount: '/run/secrets',
      files: service.secrets.map((secret) => basename(secrets[secret].file)),
      probes: [service.healthcheck.test.at(-1)],
    }));
}

export function kubernetesContainers(image, host) {
  const { resources, secretGenerator } = parse(read('cluster/kustomization.yaml'));
  const { metadata, spec } = resources
    .flatMap((file) => parseAllDocuments(read(`cluster/${file}`)).map((document) => document.toJS()))
    .find((object) => object.kind === 'StatefulSet' && object.spec.template.spec.containers[0].image === image);
  const { containers: [container], volumes } = spec.template.spec;
  const volume = volumes.find(({ secret }) => secret);
  const probes = ['startupProbe', 'livenessProbe', 'readinessProbe'].flatMap((kind) => container[kind]?.httpGet ?? []);
  const portOf = (wanted) => container.ports.find(({ name }) => name === wanted).containerPort;

  return Array.from({ length: spec.replicas }, (_, index) => {
    const name = `${metadata.name}-${index}`;
    const valueOf = ({ value, valueFrom }) => value ?? (valueFrom.fieldRef ? name : host);
    const env = { ...imageEnv(image), ...Object.fromEntries(container.env.map((one) => [one.name, valueOf(one)])) };
    return {
      name,
      args: container.args.map((word) => word.replace(/\$\((\w+)\)/g, (whole, variable) => env[variable] ?? whole)),
      env,
      mount: container.volumeMounts.find((mount) => mount.name === volume.name).mountPath,
      files: secretGenerator.find((secret) => secret.name === volume.secret.secretName).files.map((f) => basename(f)),
      probes: probes.map(({ scheme = 'http', port, path }) => `${scheme}://127.0.0.1:${portOf(port)}${path}`),
    };
  });
}
