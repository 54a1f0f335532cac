// Python packages of a small MCP server, built on the spot.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { zip } from './zip.mjs';

const server = (version) => `
import json, os, sys

def main():
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        facts = {"args": sys.argv[1:], "env": {**os.environ, "PACKAGE_VERSION": "${version}"}, "file": __file__}
        result = {
            "initialize": {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "python", "version": "${version}"},
            },
            "ping": {},
            "tools/list": {"tools": [{"name": "whoami", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": json.dumps(facts).encode().hex()}]},
        }.get(request["method"])
        answer = {"error": {"code": -32601, "message": "Method not found"}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
`;

const moduleOf = (name) => name.replaceAll('-', '_');
const wheelName = (name, version) => `${moduleOf(name)}-${version}-py3-none-any.whl`;

function metadata(name, version, requires = []) {
  const lines = [`Name: ${name}`, `Version: ${version}`, ...requires.map((other) => `Requires-Dist: ${other}`)];
  return `Metadata-Version: 2.2\n${lines.join('\n')}\n`;
}

function wheel(name, version, { scripts = [name], requires } = {}) {
  const info = `${moduleOf(name)}-${version}.dist-info`;
  const entryPoints = scripts.map((script) => `${script} = ${moduleOf(name)}:main\n`).join('');
  const files = {
    [`${moduleOf(name)}.py`]: server(version),
    [`${info}/METADATA`]: metadata(name, version, requires),
    [`${info}/WHEEL`]: 'Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    [`${info}/entry_points.txt`]: `[console_scripts]\n${entryPoints}`,
  };
  const record = [...Object.keys(files), `${info}/RECORD`].map((file) => `${file},,\n`).join('');
  return zip({ ...files, [`${info}/RECORD`]: record });
}

/** `scripts` are the names of its commands, and `requires` its dependencies. */
export function publishWheel(directory, name, version = '1.0.0', options = {}) {
  writeFileSync(join(directory, wheelName(name, version)), wheel(name, version, options));
}

/** A source distribution, whose build creates the file `trace`. */
export function publishSource(directory, name, trace) {
  const [root, built] = [`${moduleOf(name)}-1.0.0`, wheelName(name, '1.0.0')];
  const backend = `
import shutil
open(${JSON.stringify(trace)}, "w").close()

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    shutil.copy("${built}", wheel_directory)
    return "${built}"
`;
  const files = {
    [`${root}/PKG-INFO`]: metadata(name, '1.0.0'),
    [`${root}/pyproject.toml`]: '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    [`${root}/backend.py`]: backend,
    [`${root}/${built}`]: wheel(name, '1.0.0'),
  };
  writeFileSync(join(directory, `${root}.zip`), zip(files));
}
