#pragma once

#include <span>
#include <string_view>

namespace mcphub::fuzz {

struct Target {
  /// Also the name of its folder in `tests/fuzz/inputs`.
  std::string_view name;
  /// Takes any bytes, and throws if a property does not hold for them.
  void (*run)(std::string_view input);
};

std::span<const Target> targets();

// An input of several parts has a line of `%%` between them.

/// Any text: checking, scanning, splicing and respelling JSON, against nlohmann/json.
void fuzz_json(std::string_view input);
/// A JSON-RPC message.
void fuzz_message(std::string_view input);
/// A stream of lines or of events.
void fuzz_framing(std::string_view input);
/// Any text, as a URI, a header, a quantity, a time, a template or a name. Its first line is also a glob for the rest.
void fuzz_text(std::string_view input);

/// Text or JSON, in which `~` stands for a secret; the middle of that secret; a field.
void fuzz_redactor(std::string_view input);
/// Text or JSON.
void fuzz_screening(std::string_view input);
/// An argument's path; a value; a call's arguments; a rule as lines of `KEY VALUE`; a tool's definition; a URI.
void fuzz_rules(std::string_view input);
/// A schema and a value, or a pattern and a text.
void fuzz_schema(std::string_view input);

/// A `server.json`; a bundle's `manifest.json`; inputs as lines of `KEY=VALUE`.
void fuzz_manifest(std::string_view input);
/// A host's file in JSONC or TOML, or an environment file; a server's name; its entry.
void fuzz_hosts(std::string_view input);
/// `mcphub.toml` or `mcphub.lock`.
void fuzz_config(std::string_view input);
/// A token's header, or a whole token, or a challenge; its claims; a key set.
void fuzz_oauth(std::string_view input);

}  // namespace mcphub::fuzz
