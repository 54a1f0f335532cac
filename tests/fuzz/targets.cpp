#include "tests/fuzz/targets.h"

#include <fmt/format.h>
#include <array>
#include <bit>
#include <cstdint>
#include <stdexcept>

#include "common/base/text.h"
#include "tests/fuzz/support.h"

namespace mcphub::fuzz {

std::span<const Target> targets() {
  static constexpr std::array<Target, 12> all{{{"json", fuzz_json},
                                               {"message", fuzz_message},
                                               {"framing", fuzz_framing},
                                               {"text", fuzz_text},
                                               {"redactor", fuzz_redactor},
                                               {"screening", fuzz_screening},
                                               {"rules", fuzz_rules},
                                               {"schema", fuzz_schema},
                                               {"manifest", fuzz_manifest},
                                               {"hosts", fuzz_hosts},
                                               {"config", fuzz_config},
                                               {"oauth", fuzz_oauth}}};
  return all;
}

void expect(bool holds, std::string_view property, std::string_view seen) {
  if (!holds) throw std::logic_error(fmt::format("broken property: {}\n{}", property, printable(seen.substr(0, 4000))));
}

Parts::Parts(std::string_view input) {
  constexpr std::string_view separator = "\n%%\n";
  if (input.ends_with('\n')) input.remove_suffix(1);
  for (size_t end = input.find(separator); end != std::string_view::npos; end = input.find(separator)) {
    parts_.emplace_back(input.substr(0, end));
    input.remove_prefix(end + separator.size());
  }
  parts_.emplace_back(input);
}

std::string_view checked(std::string_view text, json::Rules rules) {
  return json::check(text, rules) ? "" : trim(text);
}

std::string escaped(std::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text[0]);
    const auto ones = static_cast<size_t>(std::countl_one(first));
    const size_t length = ones == 0 ? 1 : ones;
    uint32_t point = first & (0x7fU >> ones);
    for (const char next : text.substr(1, length - 1)) point = point << 6U | (static_cast<unsigned char>(next) & 0x3fU);
    text.remove_prefix(length);
    if (point > 0xffff) {
      out += fmt::format("\\u{:04x}", 0xd800 + (point - 0x10000) / 0x400);
      point = 0xdc00 + point % 0x400;
    }
    out += fmt::format("\\u{:04X}", point);
  }
  return out + '"';
}

}  // namespace mcphub::fuzz
