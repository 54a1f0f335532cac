// The hosts' own programs. Each export asks one what it makes of the hub: `connected`, `absent`, or else its own words.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';
import { CHECKOUT } from '../../support/paths.mjs';
import { waitFor } from '../../support/wait.mjs';

function installed(path) {
  const program = join(CHECKOUT, 'tests/fixtures/real-hosts/node_modules', path);
  assert.ok(existsSync(program), `${program} is missing; tests/run installs it`);
  return program;
}

/** A host starts in `project`, and has not been told where the hub's home is. */
const surroundings = (desk, project, env) => ({ cwd: project, env: { ...desk.env, MCPHUB_HOME: undefined, ...env } });

async function mcpList(desk, project, command, { connected, absent, env }) {
  const running = desk.launchInside([...command, 'mcp', 'list'], surroundings(desk, project, env));
  const { stdout, stderr } = await running.done;
  const output = stripVTControlCharacters(stdout + stderr);
  if (connected.test(output)) return 'connected';
  return absent.test(output) ? 'absent' : output;
}

export const claudeCode = (desk, project) =>
  mcpList(desk, project, [installed(`@anthropic-ai/claude-code-linux-${process.arch}/claude`)], {
    connected: /^mcphub: .* Connected$/m,
    absent: /No MCP servers configured/,
  });

export const gemini = (desk, project) =>
  mcpList(desk, project, ['node', installed('@google/gemini-cli/bundle/gemini.js')], {
    connected: /mcphub.*: .* - Connected$/m,
    absent: /No MCP servers configured/,
    env: { GEMINI_CLI_TRUST_WORKSPACE: 'true' },
  });

export function openCode(desk, project) {
  const build = process.arch === 'x64' ? 'x64-baseline' : process.arch;
  return mcpList(desk, project, [installed(`opencode-linux-${build}/bin/opencode`)], {
    connected: /✓ mcphub connected/,
    absent: /No MCP servers configured/,
  });
}

/** `codex mcp list` connects to nothing, so this asks the server behind Codex's IDE extension. */
export async function codex(desk, project) {
  const [program, ...args] = desk.inside(['node', installed('@openai/codex/bin/codex.js'), 'app-server']);
  const child = spawn(program, args, { ...surroundings(desk, project), stdio: ['pipe', 'pipe', 'ignore'] });
  const ended = once(child, 'exit');
  const messages = [];
  createInterface({ input: child.stdout }).on('line', (line) => messages.push(JSON.parse(line)));
  const ask = (method, params) => {
    child.stdin.write(`${JSON.stringify({ id: method, method, params })}\n`);
    return waitFor(`Codex to answer ${method}`, () => messages.find(({ id }) => id === method));
  };
  try {
    await ask('initialize', { clientInfo: { name: 'test', version: '1.0.0' } });
    // Only a thread reads a project's file.
    const { result } = await ask('thread/start', { cwd: project, ephemeral: true });
    const response = await ask('mcpServerStatus/list', { threadId: result.thread.id });
    const servers = response.result?.data;
    if (servers?.length === 0) return 'absent';
    const hub = servers?.find(({ name }) => name === 'mcphub');
    return Object.keys(hub?.tools ?? {}).length > 0 ? 'connected' : JSON.stringify(response);
  } finally {
    child.stdin.end();
    await ended;
  }
}
