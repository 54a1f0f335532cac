#include "common/mcp/json_edit.h"

#include <algorithm>
#include <span>

namespace mcphub::json {
namespace {

using Steps = std::span<const std::string_view>;

std::optional<std::string> edit_below(std::string_view value, Steps path, const Edit& change) {
  if (value.empty()) return std::nullopt;
  if (path.empty()) return change(value);
  std::vector<std::string_view> children{get(value, path[0])};
  if (path[0] == "*") {
    children = elements(value);
    for (const MemberView& member : members(value)) children.push_back(member.value);
  }
  std::optional<std::string> out;
  const char* copied = value.begin();
  for (std::string_view child : children) {
    auto replacement = edit_below(child, path.subspan(1), change);
    if (!replacement) continue;
    if (!out) out.emplace();
    out->append(copied, child.begin()).append(*replacement);
    copied = child.end();
  }
  if (out) out->append(copied, value.end());
  return out;
}

void append_canonical(std::string& out, std::string_view value) {
  if (is_object(value)) {
    auto sorted = members(value);
    std::ranges::sort(sorted, {}, &MemberView::quoted_key);
    out += '{';
    for (const auto& [key, member] : sorted)
      append_canonical(out.append(out.back() == '{' ? "" : ",").append(key) += ':', member);
    out += '}';
  } else if (is_array(value)) {
    out += '[';
    for (std::string_view element : elements(value))
      append_canonical(out.append(out.back() == '[' ? "" : ","), element);
    out += ']';
  } else {
    out += value;
  }
}

}  // namespace

std::optional<std::string> edited(std::string_view value, Path path, const Edit& change) {
  return edit_below(value, path, change);
}

void edit(Object& object, Path path, const Edit& change) {
  const std::string_view key = *path.begin();
  if (auto replacement = edit_below(object.get(key), Steps(path).subspan(1), change))
    object.set(key, std::move(*replacement));
}

Edit of_object(std::function<bool(Object&)> change) {
  return [change = std::move(change)](std::string_view value) -> std::optional<std::string> {
    Object object(value);
    if (!is_object(value) || !change(object)) return std::nullopt;
    return object.text();
  };
}

std::string_view get_at(std::string_view value, Path path) {
  for (std::string_view key : path) value = get(value, key);
  return value;
}

std::string canonical(std::string_view value) {
  std::string out;
  append_canonical(out, value);
  return out;
}

}  // namespace mcphub::json
