#include "common/config_file.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include "reel/core/fail.h"
#include "reel/io/input_file.h"
#include "reel/io/shell.h"
#include "reel/io/text.h"

namespace reel::apps {
namespace {

constexpr std::int64_t most_bytes = 1 << 20;
// Each dot of a key nests a table, and toml++ 3.3 recurses through them without a limit.
constexpr std::int64_t most_dots = 16'000;
constexpr const char* version_key = "config-version";
constexpr std::int64_t version = 1;

// Not with CLI11, whose reader cuts a string at a '#' and takes an array from one line only.
toml::table parse(const std::filesystem::path& path) {
  std::string text(most_bytes + 1, '\0');
  text.resize(InputFile(path).read_some(std::as_writable_bytes(std::span(text))));
  if (std::ssize(text) > most_bytes || std::ranges::count(text, '.') > most_dots) {
    fail("{}: a configuration has at most 1 MiB and {} dots", path.string(), most_dots);
  }
  if (text.find('\0') != std::string::npos) {
    fail("{}: this is UTF-16 or no text at all; save it as UTF-8", path.string());
  }
  try {
    return toml::parse(text, path.string());
  } catch (const toml::parse_error& error) {
    fail(
        "{}:{}: {} (TOML is UTF-8, with lines of name = value; text needs straight quotes, single "
        "ones if it has backslashes)",
        path.string(), error.source().begin.line, error.description());
  }
}

struct Entry {
  std::string name;
  const toml::node* value;
  std::string place;  // "run.toml:3"
};

// In the file's order, which a sweep gives to its settings.
std::vector<Entry> entries_of(const toml::table& table) {
  std::vector<Entry> entries;
  for (const auto& [key, value] : table) {
    const toml::source_region& source = key.source();
    if (key.empty()) fail("{}:{}: a name is empty", *source.path, source.begin.line);
    entries.push_back(
        {std::string(key.str()), &value, fmt::format("{}:{}", *source.path, source.begin.line)});
  }
  std::ranges::sort(entries, {}, [](const Entry& entry) {
    const toml::source_position start = entry.value->source().begin;
    return std::pair(start.line, start.column);
  });
  return entries;
}

// The value, or each of an array's, as one would type it after a flag.
std::vector<std::string> texts_of(const Entry& entry) {
  const auto text_of = [&](const toml::node& node) {
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* whole = node.as_integer()) return fmt::to_string(whole->get());
    if (const auto* number = node.as_floating_point()) return fmt::to_string(number->get());
    if (const auto* truth = node.as_boolean()) return fmt::to_string(truth->get());
    fail("{}: {}: expected a string, a number, a boolean or an array of those", entry.place,
         entry.name);
  };
  const toml::array* array = entry.value->as_array();
  if (array == nullptr) return {text_of(*entry.value)};
  std::vector<std::string> texts;
  for (const toml::node& item : *array) texts.push_back(text_of(item));
  return texts;
}

std::string as_assignment(const Entry& entry) {
  if (!entry.value->is_array()) return entry.name + '=' + texts_of(entry).front();
  std::vector<std::string> items;
  for (const std::string& value : texts_of(entry)) {
    std::string& item = items.emplace_back();
    for (const char c : value) {
      if (std::string_view(",()[]\\").find(c) != std::string_view::npos) item += '\\';
      item += c;
    }
  }
  return fmt::format("{}={}", entry.name, fmt::join(items, ","));
}

void expect_known_version(const Entry& entry) {
  const std::int64_t found = entry.value->value_or(std::int64_t{0});
  if (found < 1) fail("{}: {}: expected a whole number from 1 up", entry.place, version_key);
  if (found > version) {
    fail("{}: {} {} is newer than this reel's {}; update reel", entry.place, version_key, found,
         version);
  }
}

void add(Settings& settings, const std::string& name, const Setting& setting) {
  if (!settings.try_emplace(name, setting).second) fail("{} is set twice", setting.origin);
}

void add_table(Settings& settings, const toml::table& table, const std::string& command,
               std::span<const Flag> flags) {
  for (Entry& entry : entries_of(table)) {
    std::ranges::replace(entry.name, '_', '-');
    const toml::table* inner = entry.value->as_table();
    if (entry.name == version_key) {
      expect_known_version(entry);
    } else if (inner == nullptr) {
      add(settings, entry.name, {texts_of(entry), entry.place + ": " + entry.name});
    } else if (entry.name == command) {
      add_table(settings, *inner, "", flags);
    } else {
      const auto flag = std::ranges::find(flags, entry.name, &Flag::table);
      if (flag == flags.end()) fail("{}: unknown table [{}]", entry.place, entry.name);
      Setting setting{{}, fmt::format("{}: [{}]", entry.place, entry.name)};
      for (const Entry& line : entries_of(*inner)) setting.values.push_back(as_assignment(line));
      if (!inner->empty()) add(settings, flag->name, setting);
    }
  }
}

}  // namespace

Settings read_config(const std::filesystem::path& path, const std::string& command,
                     std::span<const Flag> flags) {
  Settings settings;
  add_table(settings, parse(path), command, flags);
  return settings;
}

std::string plugin_flags(const std::vector<std::filesystem::path>& plugins) {
  std::string text;
  for (const auto& file : plugins) text += " --plugin " + shell_word(printable(file.native()));
  return text;
}

std::string config_text(std::span<const Flag> flags, const std::string& invocation) {
  const auto plugin = std::ranges::find(flags, "plugin", &Flag::name);
  std::vector<std::filesystem::path> plugins = plugin->paths();
  for (std::filesystem::path& file : plugins) file = absolute(file);
  std::string text = fmt::format("{}{} --config config.toml{}\n{} = {}\n", config_heading,
                                 invocation, plugin_flags(plugins), version_key, version);
  for (const Flag& flag : flags) {
    const std::string value = flag.saved ? flag.toml() : "";
    if (!value.empty()) text += fmt::format("{} = {}\n", flag.name, value);
  }
  return text;
}

}  // namespace reel::apps
