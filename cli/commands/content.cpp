#include "cli/commands/content.h"

#include <fmt/format.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"

namespace mcphub::cli {

Result<std::string> read_json_argument(const Invocation& invocation) {
  auto text = invocation.get("JSON") == "-" ? read_to_end(STDIN_FILENO, "standard input") : invocation.get("JSON");
  if (text) erase_bom(*text);
  if (text && !json::is_utf8(*text)) return fail(ErrorCode::failed, "the arguments are not UTF-8");
  return text;
}

void print_content(std::string_view block) {
  const json::Object content(json::is_object(json::get(block, "resource")) ? json::get(block, "resource") : block);
  if (content.has("text")) return print_data(content.string("text"));
  std::vector<std::string> facts;
  for (const char* key : {"type", "mimeType", "uri"}) {
    if (content.has(key)) facts.push_back(content.string(key));
  }
  if (const size_t encoded = content.get("data").size() + content.get("blob").size(); encoded > 0) {
    facts.push_back(fmt::format("about {} bytes; --json has them", encoded * 3 / 4));
  }
  print(fmt::format("[{}]", fmt::join(facts, ", ")));
}

std::string first_sentence(std::string_view description) {
  const std::string_view text = trim(description);
  return std::string(text.substr(0, std::min(text.find('\n'), text.find(". "))));
}

}  // namespace mcphub::cli
