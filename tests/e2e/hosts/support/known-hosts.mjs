// What each host reads, after its own documentation rather than the hub's table.

const command = (program, args, env) => ({ command: program, args, ...(env && { env }) });
const typedCommand = (...parts) => ({ type: 'stdio', ...command(...parts) });
const typed = (type) => (url, headers) => ({ type, url, headers });

/** `file` is relative to HOME. `http` and `stdio` make an entry, and `key` is where entries are. */
const host = (file, projectFile, differences) => ({
  file,
  projectFile,
  key: 'mcpServers',
  budget: 128,
  http: (url, headers) => ({ url, headers }),
  stdio: command,
  ...differences,
});

export const HOSTS = {
  'claude-code': host('.claude.json', '.mcp.json', { http: typed('http'), stdio: typedCommand }),
  'claude-desktop': host('.config/Claude/claude_desktop_config.json', undefined, { http: undefined }),
  cursor: host('.cursor/mcp.json', '.cursor/mcp.json', { budget: 40 }),
  vscode: host('.config/Code/User/mcp.json', '.vscode/mcp.json', {
    key: 'servers',
    http: typed('http'),
    stdio: typedCommand,
  }),
  kiro: host('.kiro/settings/mcp.json', '.kiro/settings/mcp.json', { budget: 50 }),
  windsurf: host('.codeium/windsurf/mcp_config.json', undefined, {
    budget: 100,
    http: (serverUrl, headers) => ({ serverUrl, headers }),
  }),
  zed: host('.config/zed/settings.json', '.zed/settings.json', { key: 'context_servers' }),
  codex: host('.codex/config.toml', '.codex/config.toml', {
    key: 'mcp_servers',
    http: (url, headers) => ({ url, http_headers: headers }),
  }),
  gemini: host('.gemini/settings.json', '.gemini/settings.json', { http: typed('http') }),
  cline: host('.cline/data/settings/cline_mcp_settings.json', undefined, { http: typed('streamableHttp') }),
  opencode: host('.config/opencode/opencode.jsonc', 'opencode.json', {
    key: 'mcp',
    http: (url, headers) => ({ type: 'remote', url, oauth: false, headers }),
    stdio: (program, args, env) => ({ type: 'local', command: [program, ...args], ...(env && { environment: env }) }),
  }),
};

export const HOST_NAMES = Object.keys(HOSTS);
