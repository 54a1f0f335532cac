#include "daemon/ranking/shelf.h"

#include <algorithm>
#include <cmath>
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "daemon/ranking/stems.h"

namespace mcphub::ranking {
namespace {

constexpr size_t most_read = 4U << 10U;

std::string string_at(std::string_view value, json::Path path) {
  return std::string(start_of(json::as_string(json::get_at(value, path)).value_or(""), most_read));
}

/// The names of a schema's arguments, and what is said of them.
void read_arguments(std::string_view schema, int depth, std::string& names, std::string& remarks) {
  for (const auto& [key, argument] : json::members(json::get(schema, "properties"))) {
    if (names.size() + remarks.size() > most_read) return;
    (depth == 0 ? names : remarks).append(start_of(key, 100)).append(" ");
    names.append(start_of(json::get(argument, "enum"), 300)).append(" ");
    remarks.append(start_of(string_at(argument, {"description"}), 300)).append(" ");
    if (depth == 0)
      read_arguments(!json::get(argument, "items").empty() ? json::get(argument, "items") : argument, 1, names,
                     remarks);
  }
}

}  // namespace

void Shelf::add(std::string_view server, std::string_view name, std::string_view definition, bool only_reads) {
  reads.push_back(only_reads);
  std::unordered_map<std::string, Mention> found;
  // A part that is longer than is usual for it counts for less, word for word.
  auto read = [&](std::string_view text, float weight, float usual_length, bool is_name = false) {
    std::vector<std::string> stems = stems_of(text);
    std::erase_if(stems, is_filler);
    const auto length = static_cast<float>(stems.size());
    std::ranges::sort(stems);
    for (size_t at = 0; at < stems.size(); ++at) {
      const bool is_repeat = at > 0 && stems[at] == stems[at - 1];
      Mention& mention = found[stems[at]];
      mention.weight += weight * (is_repeat ? 0.3F : 1) / std::sqrt(std::max(1.0F, length / usual_length));
      if (is_name) mention.name_share += 1 / length;
    }
  };
  const std::string description = string_at(definition, {"description"});
  const size_t lead = std::min({description.find(". "), description.find('\n', 20), description.size()});
  std::string arguments;
  std::string remarks;
  read_arguments(json::get(definition, "inputSchema"), 0, arguments, remarks);
  read(start_of(name, 200), 3, 4, true);
  read(server, 2, 4);
  read(string_at(definition, {"title"}) + " " + string_at(definition, {"annotations", "title"}), 1, 4);
  read(description.substr(0, lead), 1.6F, 10);
  read(description.substr(lead), 0.8F, 25);
  read(arguments, 0.6F, 8);
  read(remarks, 0.35F, 30);
  for (const auto& [stem, mention] : found)
    mentions[stem].push_back({size, mention.weight / (mention.weight + 1.5F), mention.name_share});
  ++size;
}

}  // namespace mcphub::ranking
