import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const NEW_KEY = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes'];

/** A certificate authority whose files are in `directory`. `file` is its own certificate. */
export function makeAuthority(directory, name) {
  const make = (stem, days, ...flags) => {
    const [key, cert] = ['key', 'pem'].map((extension) => join(directory, `${stem}.${extension}`));
    const args = ['req', '-x509', ...NEW_KEY, '-days', `${days}`, '-subj', `/CN=${stem}`, '-keyout', key, '-out', cert];
    execFileSync('openssl', [...args, ...flags], { stdio: 'pipe' });
    return { key, cert };
  };
  const own = make(name, 90);
  return {
    file: own.cert,
    /** The key and certificate of a server, for a subject such as `IP:127.0.0.1`. `flags` go to openssl. */
    issue(subject, days = 90, ...flags) {
      const extensions = ['-addext', `subjectAltName=${subject}`, '-addext', 'basicConstraints=CA:FALSE'];
      const { key, cert } = make(`${name}-server`, days, '-CA', own.cert, '-CAkey', own.key, ...extensions, ...flags);
      return { key: readFileSync(key), cert: readFileSync(cert) };
    },
  };
}
