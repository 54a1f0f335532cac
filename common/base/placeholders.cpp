#include "common/base/placeholders.h"

#include <fmt/format.h>
#include "common/base/text.h"

namespace mcphub {
namespace {

constexpr size_t max_secret_name = 128;

/// What stands between the braces of a placeholder at the start of `text`.
std::optional<std::string_view> placeholder_at(std::string_view text) {
  const size_t end = text.substr(0, 2 * max_secret_name).find('}');
  if (!text.starts_with("${") || end == std::string_view::npos) return std::nullopt;
  return text.substr(2, end - 2);
}

std::string escape(std::string_view text, bool keep_secrets) {
  std::string out;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view name = keep_secrets && text[at] == '$' ? placeholder_at(text.substr(at)).value_or("") : "";
    const bool kept = name.starts_with(secret_prefix) && is_secret_name(name.substr(secret_prefix.size()));
    text[at] == '$' && !kept ? out += "${$}" : out += text[at];
  }
  return out;
}

}  // namespace

std::string literal(std::string_view text) {
  return escape(text, false);
}

std::string typed(std::string_view text) {
  return escape(text, true);
}

std::string expand(std::string_view text, const Lookup& lookup) {
  std::string out;
  for (size_t at = text.find('$'); at != std::string_view::npos; at = text.find('$')) {
    const auto name = placeholder_at(text.substr(at));
    const size_t length = name ? name->size() + 3 : 1;
    const auto value = name == "$" ? "$" : name ? lookup(*name) : std::nullopt;
    out.append(text.substr(0, at)).append(value ? *value : text.substr(at, length));
    text.remove_prefix(at + length);
  }
  return out.append(text);
}

std::string shown(std::string_view text) {
  return expand(text, [](std::string_view) { return std::nullopt; });
}

std::string secret_placeholder(std::string_view name) {
  return fmt::format("${{{}{}}}", secret_prefix, name);
}

bool uses_secret(std::string_view text) {
  return text.contains("${secret:");
}

void find_secrets(std::string_view text, std::set<std::string>& names) {
  expand(text, [&](std::string_view name) {
    if (name.starts_with(secret_prefix)) names.emplace(name.substr(secret_prefix.size()));
    return std::nullopt;
  });
}

bool is_secret_name(std::string_view name) {
  return name.size() <= max_secret_name && is_made_of(name, "._-");
}

}  // namespace mcphub
