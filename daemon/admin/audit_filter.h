#pragma once

#include <re2/re2.h>
#include <memory>
#include "common/base/result.h"
#include "mcphub/v1/audit.pb.h"

namespace mcphub::admin {

/// Which lines of the audit log a request is for. It reads only the members that it has to, for most lines of a long
/// log fail it.
class AuditFilter {
 public:
  static Result<AuditFilter> of(const v1::ReadAuditRequest& request);

  void keep_to_user(const std::string& user) { exact_["user"] = user; }
  bool passes(std::string_view line) const;

 private:
  bool is_in_target(std::string_view line) const;
  bool has_text(std::string_view line) const;

  std::map<std::string_view, std::string> exact_;
  std::string target_;
  std::shared_ptr<const re2::RE2> text_;
  std::shared_ptr<const re2::RE2> escaped_text_;  ///< As it would stand in a line.
};

}  // namespace mcphub::admin
