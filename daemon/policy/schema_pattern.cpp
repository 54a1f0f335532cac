#include "daemon/policy/schema_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <re2/re2.h>
#include <array>
#include "daemon/policy/condition.h"

namespace mcphub::policy {
namespace {

/// Rewrites what ECMAScript has and neither library reads the same way.
std::string translated(std::string_view expression) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> classes{{{"{Letter}", "{L}"},
                                                                                  {"{Lowercase_Letter}", "{Ll}"},
                                                                                  {"{Uppercase_Letter}", "{Lu}"},
                                                                                  {"{Number}", "{N}"},
                                                                                  {"{Decimal_Number}", "{Nd}"},
                                                                                  {"{digit}", "{Nd}"},
                                                                                  {"{Punctuation}", "{P}"},
                                                                                  {"{Mark}", "{M}"}}};
  constexpr std::string_view spaces = R"(\s\x0b\p{Z}\x{feff})";
  std::string out;
  bool in_class = false;
  while (!expression.empty()) {
    const std::string_view token = expression.substr(0, expression[0] == '\\' ? 2 : 1);
    expression.remove_prefix(token.size());
    if (token == "[" && expression.starts_with("^]")) {
      out += R"([\s\S])";
      expression.remove_prefix(2);
    } else if (token == R"(\s)") {
      out.append(in_class ? "" : "[").append(spaces).append(in_class ? "" : "]");
    } else if (token == R"(\u)" && expression.size() >= 4) {
      const size_t length = expression[0] == '{' ? 0 : 4;
      out += length == 0 ? R"(\x)" : R"(\x{)" + std::string(expression.substr(0, length)) + "}";
      expression.remove_prefix(length);
    } else {
      out += token == "[" && in_class ? R"(\[)" : token;
      in_class = token == "[" || (in_class && token != "]");
    }
    for (const auto& [name, letters] : classes) {
      if ((token != R"(\p)" && token != R"(\P)") || !expression.starts_with(name)) continue;
      out += letters;
      expression.remove_prefix(name.size());
    }
  }
  return out;
}

}  // namespace

SchemaPattern::SchemaPattern(const std::string& expression) {
  const std::string text = translated(expression);
  linear_ = compile_pattern(text, false).value_or(nullptr);
  if (linear_) return;
  int error = 0;
  size_t offset = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                                   PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_AUTO_CALLOUT, &error, &offset, nullptr);
  if (code != nullptr) backtracking_ = std::shared_ptr<pcre2_code>(code, pcre2_code_free);
}

std::optional<bool> SchemaPattern::is_found_in(std::string_view text, TimePoint deadline) const {
  if (linear_) return RE2::PartialMatch(text, *static_cast<const RE2*>(linear_.get()));
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> data(pcre2_match_data_create(1, nullptr),
                                                                            pcre2_match_data_free);
  const std::unique_ptr<pcre2_match_context, void (*)(pcre2_match_context*)> context(
      pcre2_match_context_create(nullptr), pcre2_match_context_free);
  pcre2_set_heap_limit(context.get(), 64U << 10U);
  // PCRE2's own limit on steps begins anew at each place in the text.
  pcre2_set_callout(
      context.get(),
      [](pcre2_callout_block*, void* end) {
        return Clock::now() > *static_cast<TimePoint*>(end) ? PCRE2_ERROR_CALLOUT : 0;
      },
      &deadline);
  const int found =
      pcre2_match(static_cast<pcre2_code*>(backtracking_.get()), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                  0, 0, data.get(), context.get());
  if (found < 0 && found != PCRE2_ERROR_NOMATCH) return std::nullopt;
  return found >= 0;
}

}  // namespace mcphub::policy
