#include <fmt/format.h>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "common/base/credentials.h"
#include "common/base/crypto.h"
#include "common/base/key_formats.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/audit_chain.h"
#include "common/mcp/downgrade.h"
#include "common/mcp/form.h"
#include "common/mcp/headers.h"
#include "common/mcp/json_edit.h"
#include "common/mcp/line_framer.h"
#include "common/mcp/message.h"
#include "common/mcp/naming.h"
#include "common/mcp/schema_shape.h"
#include "common/mcp/sse_framer.h"
#include "common/mcp/trace_context.h"
#include "common/mcp/uris.h"
#include "common/net/url.h"
#include "common/process/net_grant.h"
#include "tests/fuzz/support.h"
#include "tests/fuzz/targets.h"

namespace mcphub::fuzz {
namespace {

using Tree = nlohmann::json;
using Replacement = std::optional<std::string>;

constexpr size_t npos = std::string_view::npos;

/// What nlohmann/json finds in a text, besides its value.
struct Facts {
  bool is_json = false;
  bool overflows = false;  ///< It gave up at a number that no double holds, and so has no verdict.
  bool has_duplicates = false;
  bool has_fractions = false;
  size_t depth = 0;
};

/// With U+FFFD for each lone surrogate, which nlohmann/json would refuse.
std::string without_lone_surrogates(std::string_view text) {
  auto half_at = [&](size_t at) {
    const std::string_view escape = text.substr(std::min(at, text.size()), 6);
    unsigned unit = 0;
    if (escape.size() == 6 && escape.starts_with("\\u")) std::from_chars(escape.begin() + 2, escape.end(), unit, 16);
    return unit & 0xfc00U;
  };
  std::string out(text);
  for (size_t at = text.find('\\'); at != npos; at = text.find('\\', at + 2)) {
    if (half_at(at) == 0xd800 && half_at(at + 6) == 0xdc00) {
      at += 6;
    } else if (half_at(at) == 0xd800 || half_at(at) == 0xdc00) {
      out.replace(at, 6, "\\ufffd");
    }
  }
  return out;
}

Tree tree_of(std::string_view text, Facts& facts) {
  // nlohmann/json skips a byte order mark, and takes a NUL for the end.
  if (text.contains('\0') || without_bom(text) != text) return nullptr;
  std::vector<std::set<std::string>> open;
  auto note = [&](int, Tree::parse_event_t event, Tree& parsed) {
    using Event = Tree::parse_event_t;
    if (event == Event::object_start || event == Event::array_start) open.emplace_back();
    if (event == Event::object_end || event == Event::array_end) open.pop_back();
    if (event == Event::key && !open.back().insert(parsed.get<std::string>()).second) facts.has_duplicates = true;
    if (event == Event::value && parsed.is_number_float()) facts.has_fractions = true;
    facts.depth = std::max(facts.depth, open.size());
    return true;
  };
  try {
    Tree tree = Tree::parse(without_lone_surrogates(text), note);
    facts.is_json = true;
    return tree;
  } catch (const Tree::exception& problem) {
    facts.overflows = problem.id == 406;
    return nullptr;
  }
}

bool means(std::string_view text, const Tree& wanted) {
  Facts facts;
  return tree_of(text, facts) == wanted && facts.is_json;
}

void compare_number(std::string_view value, const Tree& tree) {
  const bool fits = tree.is_number_integer() && (!tree.is_number_unsigned() || tree.get<uint64_t>() <= INT64_MAX);
  const auto integer = json::as_integer(value);
  expect(fits ? integer == tree.get<int64_t>() : !integer, "as_integer agrees with nlohmann/json", value);
  const auto number = json::as_number(value);
  expect(number ? *number == tree.get<double>() : !std::isnormal(tree.get<double>()),
         "as_number agrees with nlohmann/json", value);
}

void compare(std::string_view value, const Tree& tree) {
  expect(!value.empty() && json::value_end(value, 0) == value.size(), "a value ends where its text does", value);
  expect(json::is_object(value) == tree.is_object() && json::is_array(value) == tree.is_array() &&
             json::is_string(value) == tree.is_string() && json::is_number(value) == tree.is_number(),
         "a value has the type that nlohmann/json gives it", value);
  if (tree.is_object()) {
    const json::Object object(value);
    std::set<std::string> keys;
    for (const json::MemberView& member : json::members(value)) keys.insert(json::as_string(member.quoted_key).value());
    expect(keys.size() == tree.size(), "an object has the keys that nlohmann/json finds", value);
    for (const std::string& key : keys) {
      const std::string_view member = json::get(value, key);
      expect(tree.contains(key) && object.get(key) == member, "all ways to a member find the same", key);
      compare(member, tree.at(key));
    }
  } else if (tree.is_array()) {
    const auto elements = json::elements(value);
    expect(elements.size() == tree.size(), "an array has the elements that nlohmann/json finds", value);
    for (size_t at = 0; at < elements.size(); ++at) compare(elements[at], tree.at(at));
  } else if (tree.is_string()) {
    expect(json::as_string(value) == tree.get<std::string>(), "as_string agrees with nlohmann/json", value);
  } else if (tree.is_number()) {
    compare_number(value, tree);
  } else {
    expect(value == tree.dump(), "a word is read whole", value);
  }
}

void splice_member(std::string_view value, const Tree& tree, const std::string& key) {
  const std::string fresh = R"({"new":["]}\\"]})";
  Tree wanted = tree;
  wanted[key] = Tree::parse(fresh);
  json::Object object(value);
  object.set(key, fresh);
  expect(means(object.text(), wanted), "set changes its member and no other", object.text());
  for (const auto& member : object.members())
    expect(member.key == key || value.contains(member.value), "set keeps the bytes of other members", member.value);

  if (const std::string_view old = json::get(value, key); !old.empty() && key != "*") {
    std::string spliced(value);
    spliced.replace(static_cast<size_t>(old.begin() - value.begin()), old.size(), fresh);
    const auto edited = json::edited(value, {key}, [&](std::string_view) -> Replacement { return fresh; });
    expect(edited == spliced && means(spliced, wanted), "edited changes only the bytes of its member", spliced);
  }

  wanted.erase(key);
  const std::string taken = object.take(key);
  expect(taken == fresh && means(object.text(), wanted), "take removes its member and no other", object.text());
}

void splice(std::string_view value, const Tree& tree) {
  const auto same = json::edited(value, {"*", "*"}, [](std::string_view old) { return Replacement(old); });
  expect(!same || *same == value, "an edit that gives each value back changes no byte", value);
  const auto respelled = json::edited_strings(
      value, [](std::string_view quoted, bool) -> Replacement { return escaped(json::as_string(quoted).value()); });
  expect(!respelled || means(*respelled, tree), "edited_strings finds whole strings", value);
  if (!tree.is_object()) return;
  splice_member(value, tree, "a \"new\" key");
  if (const json::Object object(value); !object.empty()) {
    splice_member(value, tree, object.members().front().key);
    splice_member(value, tree, object.members().back().key);
  }
}

void respell(std::string_view value, const Tree& tree, const Facts& facts) {
  const std::string compact = json::compact(value);
  expect(means(compact, tree) && json::compact(compact) == compact, "compact keeps the value", compact);
  if (facts.has_duplicates) return;
  const std::string canonical = json::canonical(value);
  expect(means(canonical, tree), "canonical keeps the value", canonical);
  expect(json::canonical(compact) == canonical, "space and escapes do not show in the canonical text", canonical);
  // nlohmann/json rounds fractions, and a lone surrogate keeps its spelling.
  if (const std::string dumped = tree.dump(); !facts.has_fractions && !dumped.contains("\uFFFD"))
    expect(json::canonical(dumped) == canonical, "equal values have one canonical text", canonical);
}

void reread(const mcp::Message& message, mcp::Sender sender, std::string_view input) {
  const std::string written = mcp::write_message(message);
  expect(written.find_first_of("\r\n") == npos, "a written message has no line break", written);
  const auto again = mcp::read_message(written, sender, 64);
  expect(again && again->kind == message.kind && again->id == message.id && again->method == message.method &&
             json::compact(again->body.text()) == json::compact(message.body.text()),
         "a written message is read as the same", written);

  Facts facts;
  Tree tree = tree_of(input, facts);
  if (facts.overflows) return;
  expect(facts.is_json && tree.is_object(), "a message is a JSON object", input);
  expect(sender == mcp::Sender::server || !facts.has_duplicates, "a host's message has no key twice", input);
  if (facts.has_duplicates) return;
  const bool is_call = message.kind == mcp::Message::request || message.kind == mcp::Message::notification;
  const std::string body = is_call ? "params" : message.kind == mcp::Message::result ? "result" : "error";
  expect(tree[body].is_null() ? is_call && message.body.empty() : means(message.body.text(), tree[body]),
         "a message has the body that nlohmann/json finds", written);
  expect(message.id.empty() || means(message.id, tree["id"]), "a message has the id that nlohmann/json finds", written);
  expect(!is_call || means(json::quote(message.method), tree["method"]),
         "a message has the method that nlohmann/json finds", written);
}

void rewrite(const mcp::Message& message) {
  for (const mcp::Revision revision : {mcp::Revision::v2024_11_05, mcp::Revision::v2025_06_18}) {
    json::Object body = message.body;
    if (message.method.empty()) {
      mcp::downgrade_result(body, revision);
    } else {
      mcp::downgrade_question(message.method, body, revision);
    }
    expect(is_json(body.text()), "a downgraded body is JSON", body.text());
  }
  json::Object body = message.body;
  mcp::edit_uris(body, [](const std::string&) -> Replacement { return std::nullopt; });
  expect(body.text() == message.body.text(), "a body whose URIs are kept keeps its bytes", body.text());
  mcp::edit_uris(body, [](const std::string& uri) -> Replacement { return mcp::qualify("files", uri); });
  expect(is_json(body.text()), "a body with qualified URIs is JSON", body.text());

  for (const std::string_view tool : json::elements(message.body.get("tools"))) mcp::find_tool_defect(tool);
  for (const std::string_view prompt : json::elements(message.body.get("prompts"))) mcp::find_prompt_defect(prompt);
  for (const std::string_view one : json::elements(message.body.get("resources"))) mcp::find_resource_defect(one);
}

/// Lines or events, each as one text.
using Frames = std::vector<std::string>;

enum class Cuts { none, everywhere, by_content };

template <class Framer>
void feed(Framer& framer, std::string_view bytes, size_t limit, Cuts cuts) {
  while (!bytes.empty()) {
    size_t size = cuts == Cuts::none ? bytes.size() : 1;
    if (cuts == Cuts::by_content) size += (static_cast<unsigned char>(bytes[0]) + bytes.size()) % 23;
    const Exact part(bytes.substr(0, size));
    framer.feed(part.view(), limit);
    bytes.remove_prefix(part.view().size());
  }
}

Frames lines_in(std::string_view bytes, size_t limit, Cuts cuts) {
  Frames lines;
  mcp::LineFramer framer([&](std::string_view line, bool too_long) {
    expect(line.size() <= (too_long ? 2 * mcp::LineFramer::kept_edge : limit), "a line is bounded", line);
    lines.push_back(fmt::format("{} {}", too_long, line));
  });
  feed(framer, bytes, limit, cuts);
  framer.finish();
  return lines;
}

Frames plain_lines_in(std::string_view bytes) {
  Frames lines;
  while (!bytes.empty()) {
    std::string_view line = bytes.substr(0, bytes.find('\n'));
    bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.push_back(fmt::format("false {}", line));
  }
  return lines;
}

/// The last text is what the framer remembers for the next connection.
Frames events_in(std::string_view bytes, size_t limit, Cuts cuts) {
  Frames events;
  mcp::SseFramer framer([&](const mcp::SseFramer::Event& event) {
    expect(event.too_long ? event.data.empty() : event.data.size() <= limit, "an event is bounded", event.data);
    events.push_back(fmt::format("{} {}\n{}", event.too_long, event.type, event.data));
  });
  feed(framer, bytes, limit, cuts);
  expect(framer.last_id().find_first_of(std::string_view("\r\n\0", 3)) == npos, "an event's id fits in a header");
  events.push_back(fmt::format("{} {}", framer.retry().value_or(Duration(-1)).count(), framer.last_id()));
  return events;
}

/// As the HTML standard reads a stream, but without events whose data is blank.
Frames plain_events_in(std::string_view bytes) {
  Frames events;
  std::string type;
  std::string data;
  bytes = without_bom(bytes);
  for (size_t end = bytes.find_first_of("\r\n"); end != npos; end = bytes.find_first_of("\r\n")) {
    const std::string_view line = bytes.substr(0, end);
    bytes.remove_prefix(end + (bytes.substr(end).starts_with("\r\n") ? 2 : 1));
    const size_t colon = line.find(':');
    std::string_view value = colon == npos ? "" : line.substr(colon + 1);
    if (value.starts_with(' ')) value.remove_prefix(1);
    if (line.substr(0, colon) == "event") type = value;
    if (line.substr(0, colon) == "data") data.append(value).append("\n");
    if (!line.empty()) continue;
    if (type.empty()) type = "message";
    if (!trim(data).empty()) events.push_back(fmt::format("false {}\n{}", type, data.substr(0, data.size() - 1)));
    type.clear();
    data.clear();
  }
  return events;
}

void try_addresses(const std::string& text) {
  const std::string qualified = mcp::qualify("files", text);
  const auto parts = mcp::unqualify(qualified);
  expect(parts && parts->server == "files" && parts->uri == text, "unqualify undoes qualify", qualified);
  expect(!mcp::origin_of(qualified), "nobody can own a qualified URI", qualified);
  if (const auto origin = mcp::origin_of(text))
    expect(mcp::origin_of(*origin) == origin, "an origin is its own origin", *origin);

  expect(mcp::percent_decoded(net::percent_encode(text)) == text, "percent_decoded undoes percent_encode");
  for (const auto& [name, value] : mcp::Form::parse(text).fields)
    expect(json::is_utf8(value), "a form's values are UTF-8", value);
  mcp::Form form;
  form.fields["field"] = valid_utf8(text);
  expect(mcp::Form::parse(form.text()).get("field") == valid_utf8(text), "a form is read as written", form.text());

  if (const auto url = net::parse_url(text)) {
    expect(url->path().starts_with('/') && !url->path().contains('?'), "a URL's path has no query", url->text);
    const auto other = net::resolve_url(*url, "/other");
    expect(!other || other->origin == url->origin, "a path leads to the same origin", url->text);
  }
  if (const auto grant = process::NetGrant::parse(text); grant && !grant->is_host) {
    const auto wider = process::NetGrant::parse(process::widened(text, "example.com:443"));
    expect(wider && wider->reach("example.com", 443) == process::NetGrant::Reach::any_address,
           "a widened grant has its new destination");
  }
}

void try_encodings(const std::string& text) {
  expect(decode_base64(base64(text)) == text && decode_base64url(base64url(text)) == text, "Base64 is undone");
  if (const auto bytes = decode_base64(text)) expect(base64(*bytes) == text, "Base64 has one spelling");
  const std::string header = mcp::encode_header_value(text);
  expect(std::ranges::all_of(header, [](char c) { return c >= ' ' && c <= '~'; }) &&
             mcp::decode_header_value(header) == text,
         "a header carries any value", header);
  mcp::decode_header_value(text);
  if (const auto trace = mcp::TraceContext::parse(text, "")) {
    const auto again = mcp::TraceContext::parse(trace->parent(), "");
    expect(again && again->parent().substr(2) == text.substr(2, 53), "a trace's parent is written as it was read");
  }
  expect(shown(literal(text)) == text && shown(typed(text)) == text, "a template shows the text that it was made of");
  expect(!uses_secret(literal(text)), "a literal names no secret", literal(text));
}

void try_quantities(const std::string& text) {
  if (const auto span = parse_duration(text))
    expect(parse_duration(format_duration(*span)).value_or(Duration()) == *span, "a duration is read as written");
  if (const auto size = parse_size(text))
    expect(parse_size(format_size(*size)).value_or(0) == *size, "a size is read as written");
  constexpr int64_t year_10000 = 253'402'300'800'000;
  if (const auto millis = parse_time(text); millis && *millis >= 0 && *millis < year_10000)
    expect(parse_time(format_time(*millis)) == millis, "a time is read as written", format_time(*millis));
}

void try_showing(const std::string& text) {
  const std::string safe = revealing(text);
  expect(json::is_utf8(safe) &&
             std::ranges::none_of(safe, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; }),
         "shown text has no control characters", safe);
  expect(!excerpt(text, 20).contains('\n'), "an excerpt is one line");
  expect(mcp::check_server_name(mcp::to_server_name(text)).has_value(), "any text gives a legal server name");
  const std::string name = mcp::public_name("files", text);
  expect(name.size() <= mcp::max_public_name && is_made_of(name, "_-"), "any tool gets a legal name", name);

  size_t reached = 0;
  for (const Credential& found : find_credentials("", text)) {
    expect(reached <= found.start && found.start <= found.end && found.end <= text.size(), "credentials come in order");
    reached = found.end;
  }
  expect(json::is_utf8(mask_keys(valid_utf8(text))), "masking keys cuts no character");
}

void try_glob(std::string_view glob, std::string_view text) {
  // For each length, whether the glob so far matches that much of the text.
  std::vector<bool> matches(text.size() + 1);
  matches[0] = true;
  for (const char c : glob) {
    std::vector<bool> next(matches.size());
    next[0] = c == '*' && matches[0];
    for (size_t end = 1; end < next.size(); ++end)
      next[end] = c == '*' ? matches[end] || next[end - 1] : matches[end - 1] && (c == '?' || c == text[end - 1]);
    matches = std::move(next);
  }
  expect(glob_matches(glob, text) == static_cast<bool>(matches.back()), "a glob matches as a table does", glob);
}

/// What `ChainCheck::report` fills.
struct ChainReport {
  void set_intact(bool is_intact) { intact = is_intact; }
  void set_records(uint64_t) {}
  void set_first(uint64_t) {}
  void set_last(uint64_t) {}
  void set_head(const std::string&) {}
  void set_fault(const std::string&) {}

  bool intact = false;
};

void try_audit_chain(const std::string& text) {
  auto is_intact = [](std::string_view line, const mcp::ChainHead& head) {
    mcp::ChainCheck check;
    check.add(line);
    check.finish(head);
    ChainReport report;
    check.report(report);
    return report.intact;
  };
  mcp::ChainHead head;
  const std::string line = head.extend(fmt::format(R"({{"said":{}}})", json::quote(text)));
  expect(is_intact(line, head), "an audit record with any text is intact", line);
  expect(!is_intact(text, head), "no other line passes for an audit record");
}

}  // namespace

void fuzz_json(std::string_view input) {
  const std::string text = valid_utf8(input);
  expect(json::is_utf8(input) == (text == input), "is_utf8 agrees with valid_utf8");
  const std::string quoted = json::quote(input);
  expect(means(quoted, Tree(text)) && json::as_string(quoted) == text, "quote keeps the text", quoted);
  for (size_t at = 0; at < input.size(); at += 1 + at / 2) {
    const size_t end = json::value_end(input, at);
    expect(end > at && end <= input.size(), "value_end moves on, and stays within any text");
  }

  constexpr size_t max_depth = 40;
  const auto flaw = json::check(input, {.max_depth = max_depth});
  if (!flaw) expect(is_json(json::shortened(trim(input), input.size() / 2)), "a shortened value is JSON");
  Facts facts;
  const Tree tree = tree_of(input, facts);
  if (facts.overflows) return;
  expect(!flaw == (facts.is_json && facts.depth <= max_depth), "check agrees with nlohmann/json",
         flaw ? flaw->message : "it finds no flaw");
  if (flaw) {
    expect(flaw->offset <= input.size() && (!facts.is_json || flaw->kind == json::Flaw::too_deep),
           "a flaw has its kind and its place", flaw->message);
    return;
  }
  expect(json::check(input, {.unique_keys = true}).has_value() == facts.has_duplicates,
         "check finds the duplicates that nlohmann/json does");
  const std::string_view value = trim(input);
  compare(value, tree);
  splice(value, tree);
  respell(value, tree, facts);
}

void fuzz_message(std::string_view input) {
  mcp::salvage_response_id(input);
  const auto from_server = mcp::read_message(input, mcp::Sender::server, 64);
  const auto from_host = mcp::read_message(input, mcp::Sender::host, 64);
  if (from_host) {
    expect(from_server && mcp::write_message(*from_server) == mcp::write_message(*from_host),
           "a host's message would be the same from a server");
    reread(*from_host, mcp::Sender::host, input);
  } else {
    const mcp::Unreadable& fault = from_host.error();
    const std::string reply = mcp::write_message(mcp::Message::error, fault.id.empty() ? "null" : fault.id, "",
                                                 mcp::error_body(fault.code, fault.reason));
    expect(mcp::read_message(reply, mcp::Sender::server, 64).has_value(), "a refusal is a message", reply);
  }
  if (!from_server) return;
  reread(*from_server, mcp::Sender::server, input);
  rewrite(*from_server);
}

void fuzz_framing(std::string_view input) {
  const size_t no_limit = input.size() + 1;
  for (const size_t limit : {size_t{8}, size_t{600}, no_limit}) {
    const Frames lines = lines_in(input, limit, Cuts::none);
    const Frames events = events_in(input, limit, Cuts::none);
    for (const Cuts cuts : {Cuts::everywhere, Cuts::by_content}) {
      expect(lines_in(input, limit, cuts) == lines, "the lines are the same however the bytes are split");
      expect(events_in(input, limit, cuts) == events, "the events are the same however the bytes are split");
    }
  }
  expect(lines_in(input, no_limit, Cuts::none) == plain_lines_in(input), "lines end at each line feed");
  Frames events = events_in(input, no_limit, Cuts::none);
  events.pop_back();
  expect(events == plain_events_in(input), "the events are the standard's");
}

void fuzz_text(std::string_view input) {
  const Parts parts(input);
  const std::string text(parts[0]);
  try_addresses(text);
  try_encodings(text);
  try_quantities(text);
  try_showing(text);
  try_audit_chain(text);
  if (const size_t end = text.find('\n'); end < 40) try_glob(parts[0].substr(0, end), parts[0].substr(end + 1, 100));
}

}  // namespace mcphub::fuzz
