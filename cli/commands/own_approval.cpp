#include "cli/commands/own_approval.h"

#include <fmt/format.h>
#include "common/base/text.h"

namespace mcphub::cli {

std::string choose(const Invocation& invocation, const v1::Question& question) {
  note(question.message());
  const bool offers_always = question.choices_size() > 2;
  const auto typed = invocation.prompt(
      offers_always ? "once, always for this tool, always for this server, or no? [once/tool/server/NO] "
                    : "Run it once? [y/N] ",
      false);
  const std::string answer = to_lower(typed.value_or("no"));
  if (answer == "y" || answer == "yes") return "once";
  for (const std::string& choice : question.choices()) {
    if (choice.starts_with(answer)) return choice;
  }
  return "no";
}

}  // namespace mcphub::cli
