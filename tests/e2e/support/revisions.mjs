export const MODERN = '2026-07-28';
export const LEGACY = '2025-11-25';
export const LEGACY_REVISIONS = ['2024-11-05', '2025-03-26', '2025-06-18', LEGACY];
export const ERAS = ['legacy', 'modern'];

/** Every era of a host with every era of a server. */
export const PAIRINGS = ERAS.flatMap((host) => ERAS.map((server) => [host, server]));

/** The prefix of the protocol's own `_meta` keys. */
export const META = 'io.modelcontextprotocol/';
