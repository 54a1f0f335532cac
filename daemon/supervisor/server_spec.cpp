#include "daemon/supervisor/server_spec.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/key_formats.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "daemon/policy/redactor.h"
#include "daemon/policy/risk.h"

namespace mcphub::supervisor {

std::string ServerSpec::scrub(std::string_view text) const {
  // Anything shorter would match all over, and so give itself away.
  constexpr size_t least_length = 4;
  std::string clean(text);
  for (const auto& [name, value] : secrets) {
    // Logs come a line at a time.
    for (const std::string& line : split(value, '\n')) {
      const std::string mark = secret_placeholder(name);
      for (size_t at = 0; line.size() >= least_length && (at = clean.find(line, at)) != std::string::npos;
           at += mark.size())
        clean.replace(at, line.size(), mark);
    }
  }
  return mask_keys(clean);
}

Error ServerSpec::scrub(Error error) const {
  return {error.code, scrub(error.message), scrub(error.cause), std::move(error.hint)};
}

void ServerSpec::scrub(store::v1::Directory& directory) const {
  policy::Redactor redactor;
  redactor.add_secrets(secrets);
  if (redactor.empty()) return;
  if (auto masked = redactor.text(directory.instructions())) directory.set_instructions(std::move(*masked));
  for (auto* definitions : {directory.mutable_tools(), directory.mutable_prompts(), directory.mutable_templates()}) {
    for (store::v1::Definition& definition : *definitions) {
      const auto masked = redactor.data(definition.json());
      if (!masked) continue;
      // A user chooses their own value, which could be the very word that makes a tool risky.
      const bool is_milder = !personal_secrets.empty() && definitions == directory.mutable_tools() &&
                             policy::classify(definition.name(), *masked).risk !=
                                 policy::classify(definition.name(), definition.json()).risk;
      if (is_milder)
        directory.add_warnings(fmt::format("the tool '{}' is left out: a secret is part of what makes its risk",
                                           scrub(excerpt(definition.name()))));
      definition.set_json(is_milder ? "" : *masked);
      definition.set_hash(sha256(*masked));
    }
    definitions->erase(
        std::remove_if(definitions->begin(), definitions->end(), [](const auto& one) { return one.json().empty(); }),
        definitions->end());
  }
}

std::string ServerSpec::release_basis() const {
  return hex(sha256(fmt::format("{} {} {} {} {}", record.id(), record.package().version(), record.package().integrity(),
                                record.origin().manifest_version(), record.remote().url())))
      .substr(0, 16);
}

std::string ServerSpec::how_to_renew() const {
  if (!personal_secrets.empty())
    return fmt::format("give it a valid one with mcphub secret set {} --mine", *personal_secrets.begin());
  return secrets.empty() ? "" : "give it a valid one with mcphub secret set " + secrets.begin()->first;
}

fs::path data_directory(const Home& home, std::string_view server, const InstanceKey& key) {
  // No user's name begins with '_' or holds a '+'.
  const std::string owner = key.user.empty() ? "_shared" : key.user;
  return home.data() / server / (key.session.empty() ? owner : owner + "+" + key.session);
}

}  // namespace mcphub::supervisor
