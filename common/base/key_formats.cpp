#include "common/base/key_formats.h"

#include <re2/re2.h>

namespace mcphub {

const char* key_formats() {
  return R"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?s:.*?)(?:-----END [A-Z ]{0,30}-----|$))"
         R"(|\b(?:mcphub_[0-9a-f]{64})"
         R"(|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,})"
         R"(|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|ya29\.[\w.-]{30,})"
         R"(|sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}|hf_[A-Za-z0-9]{30,})"
         R"(|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,})"
         R"(|xox[abeprs]-[A-Za-z0-9-]{20,}|xapp-\d-[A-Za-z0-9-]{20,}|SG\.[\w-]{20,}\.[\w-]{30,})"
         R"(|npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,}|ntn_[A-Za-z0-9]{40,}|lin_api_[A-Za-z0-9]{40})"
         R"(|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}))";
}

std::string mask_keys(std::string_view text) {
  // Never destroyed, for a thread may log while the process ends.
  static const RE2* const formats = new RE2(key_formats(), RE2::Latin1);
  std::string masked(text);
  RE2::GlobalReplace(&masked, *formats, mask);
  return masked;
}

}  // namespace mcphub
