// Flags as plain data. Each is bound to a variable, which must outlive it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "reel/core/shape.h"

namespace reel::apps {

/// How a value is read from text and written as TOML.
template <class T>
struct Format {
  std::string placeholder;                  ///< for help: "N", "FILE"
  std::function<T(std::string_view)> read;  ///< its Error says what was expected
  std::function<std::string(const T&)> write;
};

namespace formats {

Format<std::int64_t> integer(std::int64_t least,
                             std::int64_t most = std::numeric_limits<std::int64_t>::max());
Format<std::uint64_t> seed();
/// Finite, and not negative.
Format<double> number();
/// From 0 up to, but not including, 1.
Format<double> share();
/// "2GiB", "500MB" or a number of bytes.
Format<std::int64_t> bytes();
/// "90s", "5m", "1.5h" or a number of seconds.
Format<double> duration();
Format<bool> boolean();
Format<std::string> text(std::string placeholder);
Format<std::string> choice(const std::vector<std::string>& names);
/// Written as an absolute path, so that a saved configuration works from any folder.
Format<std::filesystem::path> path(std::string placeholder = "FILE");
/// The same, but "fake" and the name of registered data stay as they are.
Format<std::filesystem::path> data(std::string placeholder);
/// The same, but "hf:NAME" stays as it is.
Format<std::filesystem::path> pretrained(std::string placeholder);
/// A choice among the names of a registry, which plugins add to after the flags are declared.
Format<std::string> registered(std::vector<std::string> (*names)());
/// "3,32,32" or "3x32x32"
Format<Shape> shape();

/// A choice among names that stand for values.
template <class T>
Format<T> choice(const std::vector<std::pair<std::string, T>>& meanings) {
  std::vector<std::string> names;
  names.reserve(meanings.size());
  for (const auto& meaning : meanings) names.push_back(meaning.first);
  const Format<std::string> by_name = choice(names);
  const auto read = [=](std::string_view text) {
    return meanings[std::ranges::find(names, by_name.read(text)) - names.begin()].second;
  };
  const auto write = [=](const T& value) {
    return by_name.write(
        std::ranges::find(meanings, value, &std::pair<std::string, T>::second)->first);
  };
  return {by_name.placeholder, read, write};
}

}  // namespace formats

struct Flag {
  /// A trailing flag is a list of the words after "--", taken as they are.
  enum class Kind : std::uint8_t { value, toggle, list, positional, trailing };

  std::string name;  ///< without hyphens in front; also its key in a configuration file
  Kind kind = Kind::value;
  std::string placeholder;
  std::string help;
  /// Takes one value; a list takes its values one after another.
  std::function<void(std::string_view)> set;
  /// The variable as TOML, or nothing while it has no value.
  std::function<std::string()> toml;
  /// Set for a flag of paths, and gives those that it has. They are inputs, which the command never
  /// replaces, unless the flag is declared an output().
  std::function<std::vector<std::filesystem::path>()> paths;

  std::string letter;  ///< a short spelling: "o" for -o
  std::string rival;   ///< a flag that cannot be given together with this one
  std::string table;   ///< a configuration's table whose lines give this list "name=value"
  std::string group = "Options";
  bool required = false;
  bool is_output = false;
  bool is_greedy = true;  ///< whether a list takes all the words that follow it, or one each time
  bool saved = true;      ///< whether it goes into a run's config.toml

  /// "--lr", or "MODEL" for a positional one.
  std::string spelling() const {
    if (kind == Kind::trailing) return "-- " + placeholder;
    return kind == Kind::positional ? placeholder : "--" + name;
  }
  bool takes_many() const { return kind == Kind::list || kind == Kind::trailing; }

  // For a declaration: flag(...).with_letter("o").mandatory()
  Flag with_letter(std::string short_name) &&;
  Flag instead_of(std::string other) &&;
  Flag mandatory() &&;
  Flag positional() &&;
  Flag unsaved() &&;
  Flag output() &&;
};

/// `variable` is a T, whose value now is the default, or an optional T.
template <class T, class Variable>
Flag flag(std::string name, Variable& variable, const Format<T>& format, std::string help) {
  const auto set = [&variable, format](std::string_view text) { variable = format.read(text); };
  const auto toml = [&variable, format] {
    const std::optional<T> value = variable;
    return value ? format.write(*value) : std::string();
  };
  Flag result{std::move(name), Flag::Kind::value, format.placeholder, std::move(help), set, toml};
  if constexpr (std::is_same_v<T, std::filesystem::path>) {
    result.paths = [&variable] { return std::vector{std::optional<T>(variable).value_or(T())}; };
  }
  return result;
}

/// A flag without a value.
Flag toggle(std::string name, bool& variable, std::string help);
/// A flag with one or more values; repeating it adds to them.
template <class T>
Flag list(std::string name, std::vector<T>& variable, const Format<T>& format, std::string help) {
  const auto set = [&variable, format](std::string_view text) {
    variable.push_back(format.read(text));
  };
  const auto toml = [&variable, format] {
    std::string items;
    for (const T& item : variable) items += (items.empty() ? "[" : ", ") + format.write(item);
    return items.empty() ? items : items + ']';
  };
  Flag result{std::move(name), Flag::Kind::list, format.placeholder, std::move(help), set, toml};
  if constexpr (std::is_same_v<T, std::filesystem::path>) {
    result.paths = [&variable] { return variable; };
  }
  return result;
}

/// One list after another.
std::vector<Flag> joined(const std::vector<std::vector<Flag>>& lists);
/// The flags, under a heading of the help.
std::vector<Flag> in_group(const std::string& group, std::vector<Flag> flags);
/// One of these must have the name.
Flag& named(std::vector<Flag>& flags, std::string_view name);

/// Between any of the separators, empty ones too.
std::vector<std::string_view> items_of(std::string_view text, std::string_view separators = ",");

}  // namespace reel::apps
