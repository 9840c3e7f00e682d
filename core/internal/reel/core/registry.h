// Things that flags, descriptions and files refer to by name: reel's own, and users'.
#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reel {

/// While it lives, what its thread registers is the plugin's, and is taken back unless it is kept.
class Registration {
 public:
  explicit Registration(std::string plugin);
  ~Registration();
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;

  void keep() { undo_.clear(); }

 private:
  template <class>
  friend class Registry;
  /// One lock guards all registries.
  static std::unique_lock<std::recursive_mutex> lock();
  /// Checks a new entry's name, and returns its origin. `rival` is that of an entry with the name.
  static std::string admit(std::string_view kind, const std::string& name, const std::string* rival,
                           std::function<void()> undo);
  [[noreturn]] static void fail_unknown(std::string_view kind, std::string_view name,
                                        const std::vector<std::string>& names);

  std::unique_lock<std::recursive_mutex> lock_ = lock();
  std::string plugin_;
  std::vector<std::function<void()>> undo_;
  Registration* outer_;
};

/// The origins of entries that no plugin brought.
inline constexpr std::string_view from_reel = "reel", from_program = "the program";

/// Entries of one kind, in the order of their registration. Any thread may use it.
template <class Value>
class Registry {
 public:
  struct Entry {
    std::string name;
    Value value;
    /// A plugin's path, or one of the two above.
    std::string origin = std::string(from_reel);
  };

  /// `kind` is for messages, as in "layer type".
  Registry(std::string kind, std::vector<Entry> built_in)
      : kind_(std::move(kind)), entries_(std::move(built_in)) {}

  /// A name that is taken is an error.
  void add(const std::string& name, Value value) {
    const auto lock = Registration::lock();
    const auto rival = std::ranges::find(entries_, name, &Entry::name);
    std::string origin = Registration::admit(
        kind_, name, rival == entries_.end() ? nullptr : &rival->origin, [this, name] {
          std::erase_if(entries_, [&](const Entry& entry) { return entry.name == name; });
        });
    entries_.push_back({name, std::move(value), std::move(origin)});
  }

  std::vector<Entry> entries() const {
    const auto lock = Registration::lock();
    return entries_;
  }

  std::vector<std::string> names() const {
    const auto lock = Registration::lock();
    std::vector<std::string> all(entries_.size());
    std::ranges::transform(entries_, all.begin(), &Entry::name);
    return all;
  }

  std::optional<Value> find(std::string_view name) const {
    const auto lock = Registration::lock();
    const auto found = std::ranges::find(entries_, name, &Entry::name);
    return found == entries_.end() ? std::nullopt : std::optional(found->value);
  }

  /// An unknown name is an error that lists the known ones.
  Value at(std::string_view name) const {
    if (std::optional<Value> found = find(name)) return *std::move(found);
    Registration::fail_unknown(kind_, name, names());
  }

 private:
  std::string kind_;
  std::vector<Entry> entries_;
};

}  // namespace reel
