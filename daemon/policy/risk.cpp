#include "daemon/policy/risk.h"

#include <fmt/format.h>
#include <algorithm>
#include <unordered_set>
#include <vector>
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "common/mcp/json_text.h"

namespace mcphub::policy {
namespace {

using Words = std::vector<std::string>;

class Vocabulary {
 public:
  explicit Vocabulary(std::string_view words) {
    for (std::string& word : split(words, ' ')) words_.insert(std::move(word));
  }
  bool has(const std::string& word) const { return words_.contains(word); }
  bool is_in(const Words& words) const {
    return std::ranges::any_of(words, [&](const std::string& word) { return has(word); });
  }

 private:
  std::unordered_set<std::string> words_;
};

struct Language {
  Vocabulary reading{
      "get list read search find fetch retrieve query lookup look view show describe inspect count "
      "browse analyze analyse explain compare diff echo wait ping whoami ls cat grep glob "
      "calculate estimate preview summarize"};
  /// Nouns that name a view of something.
  Vocabulary views{
      "status info information details tree stats statistics history log logs summary metadata contents version health "
      "overview"};
  /// Verbs that change something wherever they stand.
  Vocabulary changing{
      "create delete remove destroy erase wipe purge truncate write edit modify insert upsert append add rename "
      "replace overwrite save send submit publish approve reject revoke assign enable disable toggle kill terminate "
      "restart restore revert cancel execute exec evaluate eval buy sell withdraw notify rm mkdir put alter prune "
      "discard reboot shutdown activate increment decrement attach detach suspend"};
  /// Verbs that change something, and are nouns too: in `get_order` and `order_status` they are.
  Vocabulary either{
      "update set patch post move copy upload push merge commit fork clone import sync apply install deploy release "
      "drop close archive lock block ban grant share invite reply forward comment email mail message tweet broadcast "
      "file mark book schedule order charge refund transfer purchase deposit checkout trade click type press fill drag "
      "rollback migrate register subscribe store stop change transition bump promote flush rotate refresh reset clear "
      "pay link pin star follow mute pause resume scale upgrade downgrade rebuild reindex rerun retry accept dismiss "
      "log record vote configure"};
  /// Of those, the ones that are more often nouns: `comment_list` lists, but `archive_list` archives.
  Vocabulary things{"post file order commit release message comment email mail tweet charge refund trade log record"};
  Vocabulary databases{"sql mysql postgres postgresql sqlite db database cypher graphql sparql cli repl"};
  /// Verbs that do not say whether anything changes.
  Vocabulary acting{
      "run start trigger take select open simulate generate navigate handle manage call invoke request "
      "make new do perform process download export convert resolve check test use switch acquire claim pop"};
  /// To resolve one of these is to look it up; to resolve a thread is not.
  Vocabulary addresses{"id ids name names url uri path address hostname domain"};
  Vocabulary joining{"and or then"};
  Vocabulary executing{"exec execute eval evaluate"};
  Vocabulary programs{"code command commands cmd script sql query python javascript js shell bash terminal powershell"};
  Vocabulary shells{"shell bash powershell sh"};
  Vocabulary destroying{
      "delete remove destroy erase wipe purge truncate drop kill terminate uninstall prune discard flush rm overwrite "
      "reset clear unlink"};
  Vocabulary paying{
      "pay payment payments charge refund refunds purchase buy sell payout payouts withdraw withdrawal deposit trade "
      "funds money invoice"};
  Vocabulary placing{"place create submit order"};
  Vocabulary sending{"send reply notify email mail message tweet broadcast forward invite comment"};
  Vocabulary posting{"create add post file submit write leave raise publish schedule"};
  Vocabulary messages{
      "message messages comment comments email emails mail sms dm tweet reply complaint notification invitation "
      "announcement"};
  /// What is sent to a program, and often meant to be sent again.
  Vocabulary signals{"key keys keystroke keystrokes input signal request event"};
};

const Language& language() {
  static const Language words;
  return words;
}

/// `API-getHTTPStatus2` gives api, get, http and status.
Words words_of(std::string_view name) {
  auto is_upper = [&](size_t at) { return at < name.size() && name[at] >= 'A' && name[at] <= 'Z'; };
  auto is_lower = [&](size_t at) { return at < name.size() && name[at] >= 'a' && name[at] <= 'z'; };
  std::string spaced;
  for (size_t at = 0; at < name.size(); ++at) {
    if (is_upper(at) && (is_lower(at - 1) || is_lower(at + 1))) spaced += ' ';
    spaced += is_upper(at) || is_lower(at) ? name[at] : ' ';
  }
  return split(to_lower(spaced), ' ');
}

/// The verbs of a name.
struct Verbs {
  std::string changes;
  std::string reads;
  bool acts = false;
};

Verbs verbs_of(const Words& name) {
  const Language& known = language();
  Verbs verbs;
  for (size_t at = 0; at < name.size() && verbs.changes.empty(); ++at) {
    const std::string& word = name[at];
    const bool may_be_verb = verbs.reads.empty() || known.joining.has(name[at - 1]);
    const bool is_last = at + 1 == name.size();
    const bool is_a_thing =
        known.things.has(word) &&
        (is_last ? known.views.has(word) && at > 0 : known.reading.has(name[at + 1]) || known.views.has(name[at + 1]));
    auto is_change = [&](const std::string& verb) {
      return known.changing.has(verb) || (may_be_verb && known.either.has(verb));
    };
    const bool undoes = may_be_verb && (word.starts_with("un") || word.starts_with("de")) && is_change(word.substr(2));
    const bool looks_up = word == "resolve" && known.addresses.has(name.back());
    if (undoes || (is_change(word) && !is_a_thing)) {
      verbs.changes = word;
    } else if (may_be_verb && known.acting.has(word) && !looks_up) {
      verbs.acts = true;
    } else if (verbs.reads.empty() && (looks_up || known.reading.has(word) || (is_last && known.views.has(word)))) {
      verbs.reads = word;
    }
  }
  return verbs;
}

/// What the names, descriptions and choices of a tool's arguments give away.
struct Arguments {
  Words names;
  std::string program;  ///< One that takes a program's text.
  std::string writes;   ///< One by which it can change something.
};

Arguments arguments_of(std::string_view definition, const Words& tool, bool reads) {
  Arguments found;
  for (const auto& [quoted, schema] : json::members(json::get_at(definition, {"inputSchema", "properties"}))) {
    const std::string name = *json::as_string(quoted);
    const Words words = words_of(name);
    found.names.insert(found.names.end(), words.begin(), words.end());
    const auto choices = json::elements(json::get(schema, "enum"));
    const std::string_view description = json::get(schema, "description").substr(0, 300);
    // Splitting every description into words would take most of a large hub's start.
    auto tells = [&, lower = to_lower(description)](const char* word) {
      return lower.contains(word) && std::ranges::count(words_of(description), word) > 0;
    };
    auto is = [&](std::initializer_list<std::string_view> names) {
      return !words.empty() && std::ranges::count(names, words.back()) > 0;
    };
    const Language& known = language();
    const bool is_for_a_database = (known.databases.is_in(tool) && (!reads || std::ranges::count(tool, "query") > 0)) ||
                                   tells("sql") || tells("cypher");
    const bool takes_text = choices.empty() && !json::get(schema, "type").contains("boolean");
    if (takes_text && (is({"sql"}) || (is({"query", "statement", "command", "code"}) && is_for_a_database) ||
                       (!reads && (is({"command", "cmd", "script"}) ||
                                   (is({"code"}) && !tool.empty() && tool.back().ends_with("script"))))))
      found.program = name;
    if (takes_text && name == "method") found.writes = name;
    const bool picks_action = name == "action" || name == "operation" || name == "method" || name == "op";
    for (const std::string_view choice : choices) {
      if (picks_action && !verbs_of(words_of(choice)).changes.empty()) found.writes = name;
    }
    const bool names_file = to_lower(name).contains("path") || to_lower(name).contains("file");
    if (names_file && (tells("save") || tells("saved") || tells("write"))) found.writes = name;
  }
  return found;
}

/// For a tool that is not known to only read.
Classification classify_change(const Words& name, const std::string& verb, const Arguments& arguments) {
  const Language& known = language();
  auto has = [](const Words& words, const char* word) { return std::ranges::count(words, word) > 0; };
  const bool has_sum = has(arguments.names, "amount") || has(arguments.names, "price");
  if (known.destroying.has(verb)) return {Risk::destructive, fmt::format("its name says {}", verb)};
  if (known.paying.is_in(name) ||
      (has(name, "order") && known.placing.is_in(name) && (has_sum || name.size() == 2 || has(name, "place")) &&
       verb != "update" && verb != "set") ||
      (verb == "create" && name.back() == "transfer") ||
      (has_sum && (has(name, "transfer") || verb == "send" || has(arguments.names, "currency")))) {
    return {Risk::money, "its name or its arguments speak of a payment"};
  }
  if ((known.sending.has(verb) && !known.signals.is_in(name)) ||
      (known.posting.has(verb) && known.messages.is_in(name)))
    return {Risk::message, "its name says that it sends something to someone"};
  return {};
}

}  // namespace

Classification classify(std::string_view name, std::string_view definition) {
  const Language& known = language();
  const Words words = words_of(name.substr(0, 256));
  const Verbs verbs = verbs_of(words);
  const std::string_view annotations = json::get(definition, "annotations");
  const std::string_view read_only = json::get(annotations, "readOnlyHint");
  const bool named_as_reading = !verbs.reads.empty() && verbs.changes.empty();
  const Arguments arguments = arguments_of(definition, words, named_as_reading);

  if (!arguments.program.empty()) return {Risk::exec, fmt::format("it takes {} as an argument", arguments.program)};
  const bool runs = std::ranges::count(words, "run") > 0 || verbs.changes == "send";
  if (known.executing.has(verbs.changes) ||
      (runs && known.programs.is_in(words) && (verbs.reads.empty() || verbs.acts)) ||
      (known.shells.is_in(words) && !named_as_reading && verbs.changes.empty())) {
    return {Risk::exec, "its name says that it runs code"};
  }
  // A bare `query` could be any statement.
  if (words == Words{"query"} && read_only != "true") return {Risk::write, "nothing shows that its queries only read"};
  if (read_only == "true" && verbs.changes.empty())
    return {Risk::read, "it is annotated as read-only, and its name does not say otherwise"};

  const bool destroys = read_only != "true" && json::get(annotations, "destructiveHint") == "true";
  if (named_as_reading && !verbs.acts && arguments.writes.empty() && read_only != "false" && !destroys)
    return {Risk::read, fmt::format("its name says {}", verbs.reads)};

  Classification found = named_as_reading ? Classification() : classify_change(words, verbs.changes, arguments);
  if (found.reason.empty()) {
    found.risk = destroys ? Risk::destructive : Risk::write;
    found.reason = destroys                 ? "it is annotated as destructive"
                   : !verbs.changes.empty() ? fmt::format("its name says {}", verbs.changes)
                   : read_only == "false"   ? "it is annotated as not read-only"
                   : !arguments.writes.empty()
                       ? fmt::format("its argument {} can make it write", excerpt(arguments.writes, 60))
                       : "nothing shows that it only reads";
  }
  if (read_only == "true") found.reason += ", so its read-only annotation is not believed";
  return found;
}

}  // namespace mcphub::policy
