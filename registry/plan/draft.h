#pragma once

#include "registry/plan/plan.h"

namespace mcphub::registry {

/// A plan while it is made: it fills the manifest's fields from the user's inputs. All values are templates. The first
/// fault is kept, and the work may go on. For this folder's sources only.
class Draft {
 public:
  Draft(const Manifest& manifest, const Option& option, const Circumstances& circumstances);

  /// The field's values: none if it is left out or missing, and several only if it may be repeated.
  std::vector<std::string> fill(const Input& field);
  std::optional<std::string> fill_one(const Input& field);

  /// Appends the words of an argument to the server's command.
  void add_argument(const Input& argument);
  void add_word(std::string word) { plan.server.mutable_command()->add_argv(std::move(word)); }

  void add_variable(const Input& variable);
  void set_variable(const std::string& name, std::string value);

  /// Makes a secret of the value, unless it names one already.
  std::string hide(const std::string& key, const std::string& value);

  /// Has the hub supply the value of each input or field of that name.
  void supply(std::string_view name, std::string_view value) { supplied_[input_key(name)] = value; }

  bool was_typed(const std::string& value) const { return typed_.contains(value); }
  bool is_set(std::string_view name) const;

  /// Counts the values of one placeholder against the limits of a plan.
  void charge(const std::vector<std::string>& values);
  /// Fails unless one of the programs is on the PATH, and gives the first that is.
  std::string need(std::initializer_list<std::string_view> programs, std::string_view how_to_get);

  void refuse(std::string message, std::string hint = {});

  const Manifest& manifest;
  const Option& option;
  const Circumstances& circumstances;
  Plan plan;
  std::optional<Error> fault;

 private:
  std::vector<std::string> answer(Input input);
  std::string accept(const Input& input, std::string value);
  std::vector<std::string> substitute(const Input& field, std::string_view text);

  std::map<std::string, std::string> supplied_;
  std::map<std::string, std::vector<std::string>> answered_;
  std::set<std::string> typed_;
  std::set<std::string> flags_;
  size_t filled_bytes_ = 0;
  size_t placeholders_ = 0;
};

/// The name of an argument with its dashes, which some manifests leave out.
std::string flag_of(const Input& argument);

void plan_npm(Draft& draft);
void plan_pypi(Draft& draft);
void plan_container(Draft& draft);
void plan_bundle(Draft& draft);
void plan_remote(Draft& draft);

/// For a package that speaks HTTP; before its arguments are filled. Gives the port that a container listens on.
std::string plan_listener(Draft& draft);

}  // namespace mcphub::registry
