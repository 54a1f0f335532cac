#include "cli/hosts/document.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <span>
#include "cli/hosts/jsonc.h"
#include "cli/hosts/toml.h"
#include "common/base/text.h"
#include "common/mcp/json_edit.h"

namespace mcphub::cli {
namespace {

/// The data without what is at the path, and without the objects that held nothing else.
std::string all_but(std::string_view data, std::span<const std::string> path) {
  if (path.empty()) return {};
  json::Object object(data);
  object.set(path[0], all_but(object.get(path[0]), path.subspan(1)));
  return object.empty() ? "" : json::canonical(object.text());
}

bool is_same_value(std::string_view a, std::string_view b) {
  return a.empty() || b.empty() ? a == b : json::canonical(a) == json::canonical(b);
}

}  // namespace

size_t line_at(std::string_view text, size_t offset) {
  return 1 + std::ranges::count(text.substr(0, offset), '\n');
}

std::string_view line_end_of(std::string_view text) {
  const size_t first = text.find('\n');
  return first != std::string_view::npos && text.substr(0, first).ends_with('\r') ? "\r\n" : "\n";
}

Result<Document> Document::parse(std::string file, std::string text) {
  Document document;
  document.file_ = std::move(file);
  document.text_ = std::move(text);
  auto data =
      document.text_.contains('\0')
          ? std::unexpected(SyntaxFault{line_at(document.text_, document.text_.find('\0')), "it is not UTF-8 text"})
      : document.is_toml() ? read_toml(document.text_)
                           : read_jsonc(document.text_);
  if (!data)
    return fail(
        ErrorCode::failed,
        fmt::format("{}:{} is not valid {}", document.file_, data.error().line, document.is_toml() ? "TOML" : "JSON"),
        data.error().reason, "the file was left as it is; mend it, and run the command again");
  document.data_ = std::move(*data);
  return document;
}

std::string_view Document::get(const KeyPath& path) const {
  std::string_view value = trim(data_);
  for (const std::string& key : path) value = json::get(value, key);
  return value;
}

Result<> Document::check_object(const KeyPath& path) const {
  const std::string_view value = get(path);
  if (value.empty() || value == "null" || json::is_object(value)) return {};
  const size_t line = is_toml() ? toml_line(text_, path) : line_at(text_, value.begin() - data_.data());
  return fail(ErrorCode::failed,
              fmt::format("{}:{} has a {} that is not {}", file_, line, fmt::join(path, "."),
                          is_toml() ? "a table" : "an object"),
              {}, "the file was left as it is; mend it, and run the command again");
}

bool Document::is_toml() const {
  return to_lower(file_).ends_with(".toml");
}

Result<> Document::set(const KeyPath& path, const std::string& value) {
  if (is_same_value(get(path), value)) return {};
  for (KeyPath above; above.size() + 1 < path.size();) {
    above.push_back(path[above.size()]);
    if (auto checked = check_object(above); !checked) return checked;
  }
  auto done = apply(path, value);
  if (done || path.size() <= 2) return done;
  // TOML has ways to write a table that nothing can be added to. The whole entry is then written anew.
  const KeyPath parent(path.begin(), path.end() - 1);
  json::Object whole(get(parent));
  whole.set(path.back(), value);
  return set(parent, whole.text());
}

Result<> Document::remove(const std::vector<KeyPath>& paths) {
  // A JSON file may be large, with all of a host's state in it.
  if (auto rest = is_toml() ? fail({}) : parse(file_, remove_from_jsonc(text_, paths))) *this = std::move(*rest);
  for (const KeyPath& path : paths) {
    if (auto removed = set(path, {}); !removed) return removed;
  }
  return {};
}

Result<> Document::apply(const KeyPath& path, const std::string& value) {
  auto edited = parse(file_, is_toml() ? edit_toml(text_, path, value) : edit_jsonc(text_, path, value));
  if (!edited || !is_same_value(edited->get(path), value) ||
      (is_toml() && all_but(edited->data_, path) != all_but(data_, path)))
    return fail(ErrorCode::failed, fmt::format("{} cannot be edited in place", file_),
                fmt::format("{} is written in a way that leaves no room", excerpt(path[0])),
                "give each server a table of its own");
  *this = std::move(*edited);
  return {};
}

}  // namespace mcphub::cli
