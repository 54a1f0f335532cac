#include "registry/catalog.h"

#include <algorithm>
#include "common/base/text.h"
#include "common/mcp/json_edit.h"

namespace mcphub::registry {

const std::vector<CatalogFile>& catalog_files() {
  static const std::vector<CatalogFile> files{
#include "mcphub/catalog.inc"
  };
  return files;
}

std::optional<Manifest> find_in_catalog(std::string_view short_name) {
  auto file = std::ranges::find(catalog_files(), short_name, &CatalogFile::short_name);
  if (file == catalog_files().end()) return std::nullopt;
  Manifest manifest = read_manifest(trim(file->text));
  const json::Object facts(json::get_at(trim(file->text), {"_meta", "dev.mcphub/catalog"}));
  auto texts = [&](std::string_view key) {
    std::vector<std::string> all;
    for (std::string_view text : json::elements(facts.get(key))) all.push_back(scalar_text(text));
    return all;
  };
  manifest.catalog = {.short_name = std::string(short_name),
                      .publisher = facts.string("publisher"),
                      .keywords = texts("keywords"),
                      .net = facts.string("net"),
                      .writable_inputs = texts("write"),
                      .prefers_remote = facts.string("prefer") == "remote",
                      .note = facts.string("note")};
  // The schema lets no variable stand for a whole URL.
  for (Option& option : manifest.options) {
    if (option.kind == "remote" && facts.has("url"))
      option.url = {
          .name = "url", .description = facts.string("url"), .default_value = option.identifier, .required = true};
  }
  return manifest;
}

}  // namespace mcphub::registry
