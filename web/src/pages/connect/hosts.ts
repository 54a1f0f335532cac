/** An IDE or agent, as `mcphub connect` knows it. A test holds this list to the command's. */
export interface Host {
  name: string;
  label: string;
  /** The user's own file, on Linux. */
  file: string;
  toolBudget: number;
  /** The key under which the file has its servers. */
  section: string;
  /** None if it only starts commands. */
  urlKey?: string;
  headersKey: string;
  type?: string;
  /** It tries OAuth even with a token, unless the entry says not to. */
  triesOAuth?: boolean;
}

const host = (name: string, label: string, file: string, differences?: Partial<Host>): Host => ({
  name,
  label,
  file: `~/${file}`,
  toolBudget: 128,
  section: 'mcpServers',
  urlKey: 'url',
  headersKey: 'headers',
  ...differences,
});

export const hosts: [Host, ...Host[]] = [
  host('claude-code', 'Claude Code', '.claude.json', { type: 'http' }),
  host('claude-desktop', 'Claude Desktop', '.config/Claude/claude_desktop_config.json', { urlKey: undefined }),
  host('cline', 'Cline', '.cline/data/settings/cline_mcp_settings.json', { type: 'streamableHttp' }),
  host('codex', 'Codex', '.codex/config.toml', { section: 'mcp_servers', headersKey: 'http_headers' }),
  host('cursor', 'Cursor', '.cursor/mcp.json', { toolBudget: 40 }),
  host('gemini', 'Gemini CLI', '.gemini/settings.json', { type: 'http' }),
  host('kiro', 'Kiro', '.kiro/settings/mcp.json', { toolBudget: 50 }),
  host('opencode', 'OpenCode', '.config/opencode/opencode.jsonc', { section: 'mcp', type: 'remote', triesOAuth: true }),
  host('vscode', 'VS Code', '.config/Code/User/mcp.json', { section: 'servers', type: 'http' }),
  host('windsurf', 'Windsurf', '.codeium/windsurf/mcp_config.json', { toolBudget: 100, urlKey: 'serverUrl' }),
  host('zed', 'Zed', '.config/zed/settings.json', { section: 'context_servers' }),
];
