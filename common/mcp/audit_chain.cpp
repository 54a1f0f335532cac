#include "common/mcp/audit_chain.h"

#include <fmt/compile.h>
#include <fmt/format.h>
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"

namespace mcphub::mcp {
namespace {

std::string ending_for(std::string_view hash) {
  return fmt::format(FMT_COMPILE(R"(,"hash":"{}"}})"), hash);
}

}  // namespace

std::string ChainHead::extend(std::string_view object) {
  std::string line;
  line.reserve(object.size() + 192);
  line.append(R"({"seq":)")
      .append(std::to_string(++seq))
      .append(",")
      .append(printable(object.substr(1, object.size() - 2)));
  line.append(R"(,"previous":")").append(hash) += '"';
  hash = hex(sha256(line));
  line += ending_for(hash);
  return line;
}

void ChainCheck::add(std::string_view line) {
  if (!fault_.empty()) return;
  const json::Object record(json::check(line) ? "" : line);
  const auto seq = static_cast<uint64_t>(json::as_integer(record.get("seq")).value_or(0));
  const std::string hash = hex(sha256(line.substr(0, line.rfind(R"(,"hash":)"))));
  if (seq == 0) {
    fault_ = count_ == 0 ? "the first line is not a record"
                         : fmt::format("what follows record {} is not a record", head_.seq);
  } else if (!line.ends_with(ending_for(hash))) {
    fault_ = fmt::format("record {} was edited: it does not have its hash", count_ == 0 ? seq : head_.seq + 1);
  } else if (count_ > 0 && seq != head_.seq + 1) {
    fault_ = fmt::format("record {} was removed or moved: record {} follows record {}", head_.seq + 1, seq, head_.seq);
  } else if ((count_ > 0 || seq == 1) && record.string("previous") != head_.hash) {
    fault_ = fmt::format("record {} was replaced: record {} names another hash for it", head_.seq, seq);
  }
  if (!fault_.empty()) return;
  if (count_++ == 0) first_ = seq;
  head_ = {seq, hash};
  pruned_through_ = json::as_integer(record.get("prunedThrough")).value_or(static_cast<int64_t>(pruned_through_));
  ends_export_ = record.string("kind") == "hub" && record.string("method") == export_method;
}

void ChainCheck::finish(const std::optional<ChainHead>& expected) {
  if (!fault_.empty()) return;
  if (first_ > pruned_through_ + 1) {
    fault_ = fmt::format("records {} to {} were removed, and not by retention", pruned_through_ + 1, first_ - 1);
  } else if (expected && expected->seq != head_.seq) {
    fault_ = fmt::format("records were removed at the end: the last is {}, and should be {}", head_.seq, expected->seq);
  } else if (expected && expected->hash != head_.hash) {
    fault_ = fmt::format("record {} was replaced: the hub noted another hash for it", head_.seq);
  } else if (!expected && !ends_export_) {
    fault_ = count_ == 0
                 ? "there are no records"
                 : fmt::format("records were removed at the end: record {} does not close an export", head_.seq);
  }
}

}  // namespace mcphub::mcp
