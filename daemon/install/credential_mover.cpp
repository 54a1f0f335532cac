#include "daemon/install/credential_mover.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <algorithm>
#include "common/base/credentials.h"
#include "common/base/placeholders.h"
#include "common/mcp/naming.h"

namespace mcphub::install {

std::string CredentialMover::hide(std::string_view name, std::string_view text) {
  const auto same = std::ranges::find_if(secrets, [&](const auto& secret) { return secret.second == text; });
  if (same != secrets.end()) return secret_placeholder(same->first);
  const std::string stem = server_ + "-" + (name.empty() ? "key" : mcp::to_server_name(name).substr(0, 48));
  std::string free = stem;
  for (int number = 2; is_taken_(free) || secrets.contains(free); ++number) free = fmt::format("{}-{}", stem, number);
  secrets[free] = text;
  return secret_placeholder(free);
}

std::string CredentialMover::value(std::string_view name, const std::string& text) {
  constexpr size_t most_apart = 8;
  const std::vector<Credential> found = find_credentials(name, text, known_);
  if (found.size() > most_apart) return hide(name, text);
  std::string result;
  size_t done = 0;
  for (const auto& [start, end, called] : found) {
    result += literal(text.substr(done, start - done));
    result += hide(called.empty() ? name : called, text.substr(start, end - start));
    done = end;
  }
  return result + literal(text.substr(done));
}

std::vector<std::string> CredentialMover::command(const std::vector<std::string>& words) {
  // `--token=VALUE`, `TOKEN=VALUE` for a container, `Authorization: VALUE` for a proxy.
  static const RE2 named(R"((?s)((?:--[\w-]+=)??-{0,2}([A-Za-z][\w.-]*)(?:=|: +))(.+))");
  std::vector<std::string> templates;
  for (size_t at = 0; at < words.size(); ++at) {
    std::string lead;
    std::string name;
    std::string rest;
    if (RE2::FullMatch(words[at], named, &lead, &name, &rest) &&
        (names_credential(name) || lead.starts_with("--" + name))) {
      templates.push_back(literal(lead) + value(name, rest));
    } else {
      const bool is_flag = words[at].starts_with("--") || (words[at].starts_with('-') && words[at].size() < 5);
      const bool follows_flag = at > 1 && words[at - 1].starts_with('-') && !words[at - 1].contains('=') && !is_flag;
      templates.push_back(value(follows_flag ? words[at - 1] : "", words[at]));
    }
  }
  return templates;
}

}  // namespace mcphub::install
