#include "registry/search/entry.h"

#include <algorithm>
#include <charconv>
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "registry/manifest.h"

namespace mcphub::registry {
namespace {

constexpr std::string_view official_key = "io.modelcontextprotocol.registry/official";
constexpr size_t max_name = 255;

/// Compares as semantic versions do: numbers by value and before words, and a release after its prereleases.
struct SemanticVersion {
  using Part = std::pair<std::string, uint64_t>;
  std::vector<Part> core;
  bool is_release = true;
  std::vector<Part> prerelease;
  auto operator<=>(const SemanticVersion&) const = default;
};

std::vector<SemanticVersion::Part> parts_of(std::string_view text) {
  std::vector<SemanticVersion::Part> parts;
  for (const std::string_view word : split(text, '.')) {
    uint64_t number = 0;
    auto [end, error] = std::from_chars(word.begin(), word.end(), number);
    const bool is_number = error == std::errc{} && end == word.end();
    parts.emplace_back(is_number ? "" : word, is_number ? number : 0);
  }
  return parts;
}

std::optional<SemanticVersion> as_semantic(std::string_view text) {
  text = text.substr(0, text.find('+')).substr(text.starts_with('v') ? 1 : 0);
  const size_t dash = std::min(text.find('-'), text.size());
  SemanticVersion version{parts_of(text.substr(0, dash)), dash == text.size(),
                          parts_of(text.substr(std::min(dash + 1, text.size())))};
  if (std::ranges::count(version.core, "", &SemanticVersion::Part::first) != 3 || version.core.size() != 3)
    return std::nullopt;
  return version;
}

}  // namespace

bool Entry::supersedes(const Entry& other) const {
  // The other's flag may be out of date, since a registry does not report that a version has lost it.
  if (version == other.version || is_latest == true) return true;
  if (other.is_withdrawn()) return !is_withdrawn();
  if (is_latest == false) return false;
  return std::pair(as_semantic(version), published) > std::pair(as_semantic(other.version), other.published);
}

std::optional<Entry> read_entry(std::string_view element) {
  const std::string_view server =
      json::is_object(json::get(element, "server")) ? json::get(element, "server") : element;
  const std::string_view detail = member_of(server, "versionDetail");
  auto fact = [&](std::string_view key) {
    for (std::string_view holder : {json::get_at(element, {"_meta", official_key}), server, detail}) {
      if (std::string text = scalar_text(member_of(holder, key)); !text.empty()) return text;
    }
    return std::string();
  };
  Entry entry{.name = scalar_text(json::get(server, "name")),
              .version = fact("version"),
              .status_message = excerpt(fact("statusMessage"), 500),
              .published = fact("publishedAt"),
              .manifest = std::string(server)};
  if (const std::string status = fact("status"); status == "deprecated" || status == "deleted") entry.status = status;
  if (const std::string flag = fact("isLatest"); !flag.empty()) entry.is_latest = flag == "true";
  // A name without a namespace would pass for one of the catalog's.
  if (!entry.name.contains('/') || std::max(entry.name.size(), entry.version.size()) > max_name ||
      server.size() > max_manifest_size)
    return std::nullopt;
  return entry;
}

}  // namespace mcphub::registry
