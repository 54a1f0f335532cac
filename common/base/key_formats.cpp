#include "common/base/key_formats.h"

#include <re2/re2.h>
#include "common/base/text.h"

namespace mcphub {

const std::vector<std::shared_ptr<const RE2>>& key_formats() {
  auto make = [](const char* expression) { return std::make_shared<const RE2>(expression, RE2::Latin1); };
  // Those that can fail far from their start stand alone, or each match of another would read that far again.
  // Never destroyed, for a thread may log while the process ends.
  static const auto* const formats = new std::vector{
      make(R"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?s:.*?)(?:-----END [A-Z ]{0,30}-----|$))"),
      make(R"(\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,})"),
      make(R"(\b(?:mcphub_[0-9a-f]{64})"
           R"(|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,})"
           R"(|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|ya29\.[\w.-]{30,})"
           R"(|sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}|hf_[A-Za-z0-9]{30,})"
           R"(|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,})"
           R"(|xox[abeprs]-[A-Za-z0-9-]{20,}|xapp-\d-[A-Za-z0-9-]{20,}|SG\.[\w-]{20,}\.[\w-]{30,})"
           R"(|npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,}|ntn_[A-Za-z0-9]{40,}|lin_api_[A-Za-z0-9]{40}))")};
  return *formats;
}

bool may_hold_key(std::string_view text) {
  // Every format but the first is a word of at least this length.
  constexpr size_t shortest = 20;
  for (size_t start = 0; start + shortest <= text.size();) {
    const size_t space = text.substr(start, shortest).rfind(' ');
    if (space == std::string_view::npos) return true;
    start += space + 1;
  }
  return text.contains("-----BEGIN ");
}

std::string mask_keys(std::string_view text) {
  std::string masked(text);
  for (const auto& format : key_formats()) RE2::GlobalReplace(&masked, *format, mask);
  return masked;
}

std::string_view KeyBlocks::pass(std::string_view line) {
  // A key that is cut short must not hide the rest of the log.
  const bool hidden = inside_ && is_made_of(trim(line), "+/=");
  inside_ = hidden ||
            (inside_ && (trim(line).empty() || line.starts_with("Proc-Type:") || line.starts_with("DEK-Info:"))) ||
            (line.contains("-----BEGIN ") && line.contains("PRIVATE KEY") && !line.contains("-----END "));
  return hidden ? mask : line;
}

}  // namespace mcphub
