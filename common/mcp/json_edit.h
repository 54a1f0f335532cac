#pragma once

#include <functional>
#include <initializer_list>
#include "common/mcp/json_text.h"

namespace mcphub::json {

/// Changes deep inside a value, which leave every other byte as it was.

/// Gives a value's replacement, or nothing to keep it.
using Edit = std::function<std::optional<std::string>(std::string_view value)>;

/// Keys from the outside in. `*` stands for every element or member.
using Path = std::initializer_list<std::string_view>;

/// Applies `change` to each value at `path`. Gives nothing if none changed.
std::optional<std::string> edited(std::string_view value, Path path, const Edit& change);

/// The same in place. The path begins with a key.
void edit(Object& object, Path path, const Edit& change);

/// An `Edit` of objects, for a function that says whether it changed one.
Edit of_object(std::function<bool(Object&)> change);

/// The value at a path of keys.
std::string_view get_at(std::string_view value, Path path);

/// The value without space and with its keys in order. Strings and numbers keep their spelling.
std::string canonical(std::string_view value);

}  // namespace mcphub::json
