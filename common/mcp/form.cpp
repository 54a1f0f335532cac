#include "common/mcp/form.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/text.h"
#include "common/mcp/uris.h"
#include "common/net/url.h"

namespace mcphub::mcp {

Form Form::parse(std::string_view text) {
  Form form;
  for (std::string& field : split(text, '&')) {
    std::ranges::replace(field, '+', ' ');
    const size_t equals = field.find('=');
    form.fields.emplace(percent_decoded(field.substr(0, equals)),
                        equals == std::string::npos ? "" : valid_utf8(percent_decoded(field.substr(equals + 1))));
  }
  return form;
}

std::string Form::text() const {
  std::string all;
  for (const auto& [name, value] : fields) {
    if (!value.empty()) all += fmt::format("{}{}={}", all.empty() ? "" : "&", name, net::percent_encode(value));
  }
  return all;
}

std::string Form::added_to(std::string_view url) const {
  url = url.substr(0, url.find('#'));
  return fmt::format("{}{}{}", url, url.contains('?') ? '&' : '?', text());
}

}  // namespace mcphub::mcp
