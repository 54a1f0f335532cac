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

/// One text for all values that are equal: without space, with keys in order, and strings and numbers spelled one way.
std::string canonical(std::string_view value);

/// Applies `change` to every string, keys included, and says whether it is a key.
std::optional<std::string> edited_strings(
    std::string_view value,
    const std::function<std::optional<std::string>(std::string_view quoted, bool is_key)>& change);

/// The value without space, and with no escape that need not be one. Order and numbers stay as they are.
std::string compact(std::string_view value);

/// The value in about `most` bytes. Its longest strings are cut first, and then its longest members, which become
/// strings; so every key of an object stays, unless they are very many.
std::string shortened(std::string_view value, size_t most);

}  // namespace mcphub::json
