#include "registry/plan/draft.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include "common/base/files.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/mcp/json_text.h"
#include "common/mcp/naming.h"
#include "common/process/command.h"

namespace mcphub::registry {
namespace {

constexpr size_t max_filled_bytes = 512U << 10U;
constexpr size_t max_placeholders = 2000;

bool sounds_secret(std::string_view name) {
  const std::string key = input_key(name);
  return key == "authorization" || std::ranges::any_of(std::array{"token", "secret", "password", "api-key", "apikey"},
                                                       [&](const char* end) { return key.ends_with(end); });
}

/// The input that an undeclared placeholder stands for. If that is all of the field, the field describes it.
Input implied_by(const Input& field, const std::string& name, bool is_all) {
  Input input{.name = name, .secret = field.secret || sounds_secret(field.name)};
  if (!is_all) return input;
  input.format = field.format;
  input.choices = field.choices;
  if (!field.value.empty()) input.default_value = field.default_value;
  return input;
}

/// These make a program run other code than its own, or change which program runs.
bool injects_code(std::string_view name, std::string_view value) {
  if (name == "NODE_OPTIONS") return !value.starts_with("--max-old-space-size=") || value.contains(' ');
  return name.starts_with("LD_") || name == "PATH" || name == "BASH_ENV" || name == "ENV" || name == "PYTHONSTARTUP" ||
         name == "PYTHONWARNINGS" || name == "GCONV_PATH" || name.starts_with("MCPHUB_");
}

}  // namespace

std::string input_key(std::string_view name) {
  std::string key = to_lower(name.substr(std::min(name.find_first_not_of('-'), name.size())));
  std::ranges::replace(key, '_', '-');
  if (key.ends_with('=')) key.pop_back();
  return key;
}

std::string flag_of(const Input& argument) {
  if (argument.name.empty() || argument.name.starts_with('-')) return argument.name;
  return (argument.name.size() == 1 ? "-" : "--") + argument.name;
}

Draft::Draft(const Manifest& manifest, const Option& option, const Circumstances& circumstances)
    : manifest(manifest),
      option(option),
      circumstances(circumstances),
      plan{.kind = option.kind, .server = circumstances.server} {}

void Draft::refuse(std::string message, std::string hint) {
  if (!fault) fault = Error{ErrorCode::failed, std::move(message), {}, std::move(hint)};
}

std::string Draft::need(std::initializer_list<std::string_view> programs, std::string_view how_to_get) {
  const std::string& callers = plan.server.command().search_path();
  const process::Environment environment{{"PATH", callers.empty() ? process::search_path({}) : callers}};
  for (std::string_view program : programs) {
    if (process::find_program({{std::string(program)}, environment})) return std::string(program);
  }
  refuse(fmt::format("it needs {}, which is not on the PATH", fmt::join(programs, " or ")), std::string(how_to_get));
  return std::string(*programs.begin());
}

void Draft::charge(const std::vector<std::string>& values) {
  for (const std::string& value : values) filled_bytes_ += value.size();
  if (filled_bytes_ > max_filled_bytes) refuse("its values are too long for a command");
  if (++placeholders_ > max_placeholders) refuse(fmt::format("it has more than {} placeholders", max_placeholders));
}

bool Draft::is_set(std::string_view name) const {
  return std::ranges::any_of(plan.server.origin().inputs(),
                             [&](const auto& given) { return input_key(given.key()) == input_key(name); });
}

std::string Draft::hide(const std::string& key, const std::string& value) {
  if (value.empty() || uses_secret(value)) return value;
  const std::string stem = plan.server.name() + "-" + mcp::to_server_name(key).substr(0, 48);
  std::string name = stem;
  for (int number = 2; circumstances.taken_secrets.contains(name) || plan.new_secrets.contains(name); ++number)
    name = fmt::format("{}-{}", stem, number);
  plan.new_secrets[name] = shown(value);
  return secret_placeholder(name);
}

std::string Draft::accept(const Input& input, std::string value) {
  auto insist = [&](bool holds, std::string_view what) {
    if (!holds) refuse(fmt::format("the input {} must be {}", excerpt(input.name), excerpt(what, 400)));
  };
  if (uses_secret(value)) return value;
  std::string text = shown(value);
  insist(!text.empty() || !input.required, "more than nothing");
  if (text.empty()) return value;
  insist(input.format != "number" || json::as_number(text), "a number");
  insist(input.format != "boolean" || text == "true" || text == "false", "true or false");
  insist(input.choices.empty() || std::ranges::all_of(split(text, ','),
                                                      [&](const std::string& part) {
                                                        return std::ranges::count(input.choices, part) +
                                                                   std::ranges::count(input.choices, text) >
                                                               0;
                                                      }),
         fmt::format("one of {}", fmt::join(input.choices, ", ")));
  if (input.secret) return hide(input.name, value);

  // An update keeps the grants that there are. Another version's manifest must not make new ones of old values.
  if (circumstances.inherited_inputs.contains(input_key(input.name))) return value;
  const bool is_path = input.format == "filepath" && (text.starts_with('/') || !text.contains(':'));
  if (is_path || is_plainly_relative(text) || text == "~" || text.starts_with("~/"))
    text = typed_path(text, circumstances.directory, circumstances.home);
  if (is_path && !circumstances.has_all_grants) {
    store::v1::Grants& grants = *plan.server.mutable_grants();
    auto& granted = std::ranges::count(manifest.catalog.writable_inputs, input.name) > 0 ? *grants.mutable_write()
                                                                                         : *grants.mutable_read();
    if (std::ranges::count(granted, text) + std::ranges::count(grants.write(), text) == 0) *granted.Add() = text;
  }
  return literal(text);
}

/// What the user gave for the input, or else its default.
std::vector<std::string> Draft::answer(Input input) {
  const std::string key = input_key(input.name);
  if (supplied_.contains(key)) return {supplied_[key]};
  input.secret = input.secret || (sounds_secret(input.name) && input.format != "boolean" && input.format != "filepath");
  auto [entry, is_new] = answered_.try_emplace(key);
  std::vector<std::string>& values = entry->second;
  if (is_new) {
    plan.inputs.push_back(input);
    for (auto& given : *plan.server.mutable_origin()->mutable_inputs()) {
      if (input_key(given.key()) != key) continue;
      // What is remembered for updates is the secret's name, and not its value.
      given.set_value(accept(input, given.value()));
      values.push_back(given.value());
      if (!circumstances.inherited_inputs.contains(key) || option.kind != "oci") typed_.insert(given.value());
    }
    if (values.size() > 1 && !input.repeated) refuse(fmt::format("the input {} takes one value", excerpt(input.name)));
  }
  if (!values.empty()) return values;
  if (option.is_stdio && key.contains("transport") && std::ranges::count(input.choices, "stdio") > 0 &&
      !input.default_value.empty())
    return {"stdio"};
  if (input.default_value.starts_with("~/") && option.kind != "oci")
    return {std::string(placeholder::home) + literal(input.default_value.substr(1))};
  if (!input.default_value.empty()) return {literal(input.default_value)};
  const bool is_noted = std::ranges::count(plan.missing, input.name, &Input::name) > 0;
  if (input.required && !is_noted) plan.missing.push_back(input);
  return {};
}

std::vector<std::string> Draft::substitute(const Input& field, std::string_view text) {
  std::vector<std::string> results(1);
  bool is_complete = true;
  for (size_t at = 0; at < text.size() && !fault;) {
    const size_t next = std::min(text.find('{', at + 1), text.size());
    const size_t close = text.substr(0, next).find('}', at);
    const std::string name(text[at] == '{' && close != std::string_view::npos ? text.substr(at + 1, close - at - 1)
                                                                              : "");
    auto declared = std::ranges::find(field.variables, name, &Input::name);
    // The schema would have undeclared ones sent with their braces, which no publisher means.
    const bool is_implied = is_made_of(name, "_-") && (at == 0 || text[at - 1] != '$');
    std::vector<std::string> values{literal(text.substr(at, next - at))};
    if (declared == field.variables.end() && name == "HOME" && is_implied) {
      values = {std::string(placeholder::home)};
    } else if (!name.empty() && (declared != field.variables.end() || is_implied)) {
      Input variable =
          declared != field.variables.end() ? *declared : implied_by(field, name, text.size() == name.size() + 2);
      variable.required = variable.required || field.required;
      variable.repeated = variable.repeated || field.repeated;
      if (variable.description.empty()) variable.description = field.description;
      values = declared != field.variables.end() && !variable.value.empty() ? std::vector{literal(variable.value)}
                                                                            : answer(variable);
    } else {
      for (std::string& result : results) result += values[0];
      at = next;
      continue;
    }
    is_complete = is_complete && !values.empty();
    results.resize(std::max(results.size(), values.size()), results.back());
    for (size_t i = 0; i < results.size() && !values.empty(); ++i) {
      results[i] += values[std::min(i, values.size() - 1)];
    }
    charge(values);
    at = close + 1;
  }
  if (!is_complete) results.clear();
  return results;
}

std::vector<std::string> Draft::fill(const Input& field) {
  const std::string& name = field.name.empty() ? field.hint : field.name;
  if (supplied_.contains(input_key(name))) return {supplied_[input_key(name)]};
  if (!field.value.empty()) return substitute(field, field.value);
  if (field.default_value.contains('{') && !is_set(name)) return substitute(field, field.default_value);
  Input input = field;
  input.name = name.substr(std::min(name.find_first_not_of('-'), name.size()));
  return answer(std::move(input));
}

std::optional<std::string> Draft::fill_one(const Input& field) {
  auto values = fill(field);
  if (values.empty()) return std::nullopt;
  return fmt::format("{}", fmt::join(values, ","));
}

void Draft::add_argument(const Input& argument) {
  const std::string flag = literal(flag_of(argument));
  Input field = argument;
  // Some manifests have one argument both among the runtime's and among the package's.
  if (!flag.empty() && !flags_.insert(flag + " " + argument.value).second) return;
  // What follows `--` may stand for the positional arguments.
  if (flag.empty() && !plan.server.origin().arguments().empty()) {
    field.required = false;
    for (Input& variable : field.variables) variable.required = false;
  }
  const bool is_switch = argument.format == "boolean" ||
                         (argument.format.empty() && argument.value.empty() && argument.default_value.empty());
  if (argument.format == "boolean" && argument.required && argument.default_value.empty()) field.default_value = "true";

  for (const std::string& value : fill(field)) {
    if (flag.empty()) {
      add_word(value);
    } else if (value.empty() || (is_switch && value == "true")) {
      add_word(flag);
    } else if (is_switch && value == "false") {
      if (argument.default_value == "true") add_word(flag + "=false");
    } else if (flag.ends_with('=') || (value.starts_with('-') && flag.starts_with("--"))) {
      add_word(fmt::format("{}{}{}", flag, flag.ends_with('=') ? "" : "=", value));
    } else {
      add_word(flag);
      add_word(value);
    }
  }
}

void Draft::add_variable(const Input& variable) {
  auto& own = *plan.server.mutable_origin()->mutable_environment();
  if (auto given = own.find(variable.name); given != own.end()) {
    if (variable.secret || std::ranges::any_of(variable.variables, &Input::secret))
      given->second = hide(variable.name, given->second);
  } else if (auto value = fill_one(variable)) {
    set_variable(variable.name, std::move(*value));
  }
}

void Draft::set_variable(const std::string& name, std::string value) {
  if (injects_code(name, value) && !was_typed(value) && option.kind != "oci") {
    refuse(fmt::format("it sets {}, which a manifest may not", excerpt(name)),
           "if you trust it, set that yourself with --env");
  }
  (*plan.server.mutable_command()->mutable_environment())[name] = std::move(value);
}

}  // namespace mcphub::registry
