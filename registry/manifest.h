#pragma once

#include <string>
#include <vector>
#include "common/base/result.h"

namespace mcphub::registry {

/// A `server.json`, of any of its spellings. All of it is a stranger's text.

inline constexpr size_t max_manifest_size = 1U << 20U;

/// An argument, an environment variable, a header, or a variable in the value of one of those.
struct Input {
  std::string name;  ///< Empty for a positional argument.
  std::string hint;  ///< What a positional argument is called.
  std::string description;
  std::string format;
  std::string value;  ///< Fixed by the publisher, but for the variables in it.
  std::string default_value;
  std::vector<std::string> choices;
  bool required = false;
  bool secret = false;
  bool repeated = false;
  std::vector<Input> variables;
};

/// One way to run the server: a package or a remote.
struct Option {
  std::string kind;        ///< `remote`, or the package's type: `npm`, `pypi`, `oci`, `mcpb` or any other.
  std::string identifier;  ///< For a remote, its URL.
  std::string version;
  std::string sha256;
  std::string runtime_hint;
  bool is_stdio = true;
  std::string transport;  ///< As the manifest names it, if it does.
  Input url;              ///< Unless it speaks stdio.
  std::vector<Input> headers;
  std::vector<Input> runtime_arguments;
  std::vector<Input> arguments;
  std::vector<Input> environment;
};

/// What only the built-in catalog may say.
struct CatalogFacts {
  std::string short_name;
  std::string publisher;
  std::vector<std::string> keywords;
  std::string net;
  std::vector<std::string> writable_inputs;
  bool prefers_remote = false;
  std::string note;
};

struct Manifest {
  std::string name;
  std::string title;
  std::string description;
  std::string version;
  std::string website;
  std::vector<Option> options;
  CatalogFacts catalog;  ///< Empty outside the catalog.
  /// The user named this package or file, so that its version may be a range and its hash may be absent.
  bool is_direct = false;
};

/// Checks that the text is JSON within the limits, and gives the value without a byte order mark or space around it.
Result<std::string_view> checked_json(std::string_view text, std::string_view what, size_t limit = max_manifest_size);

/// From a file's text. It may also be an element of a registry's list.
Result<Manifest> parse_manifest(std::string_view text);

/// From checked JSON. What is missing or of the wrong type is left empty.
Manifest read_manifest(std::string_view server);

/// The member under its name in camelCase or in snake_case.
std::string_view member_of(std::string_view object, std::string_view camel_case);

/// A string, or a number or a truth value that someone wrote in place of one.
std::string scalar_text(std::string_view value);

/// Who proved to own the namespace of a registry name: `example.com`, or `github.com/OWNER`.
std::string publisher_of(std::string_view name);

/// The word that stands for that owner: `example`, or `owner`.
std::string vendor_of(std::string_view name);

/// A server's name for it. The part after the slash is often only `mcp`, and then the vendor is used.
std::string server_name_for(const Manifest& manifest);

}  // namespace mcphub::registry
