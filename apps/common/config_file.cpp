#include "common/config_file.h"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "reel/core/fail.h"
#include "reel/data/input_file.h"

namespace reel::apps {
namespace {

constexpr std::int64_t most_bytes = 1 << 20;
constexpr const char* version_key = "config-version";
constexpr std::int64_t version = 1;

std::string read_text(const std::filesystem::path& path) {
  std::string text(most_bytes + 1, '\0');
  text.resize(InputFile(path).read_some(std::as_writable_bytes(std::span(text))));
  if (std::ssize(text) > most_bytes) fail("{}: a configuration has at most 1 MiB", path.string());
  if (text.find('\0') != std::string::npos) {
    fail("{}: this is UTF-16 or no text at all; save it as UTF-8", path.string());
  }
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

// Reads the part of TOML that flags need. CLI11's reader cuts a string at a '#', knows no escapes,
// and takes an array from one line only.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  int line() const { return line_; }

  // Passes blank lines and comments. False at the end of the text.
  bool find_word() {
    for (skip_to_line_end(); take('\n'); skip_to_line_end()) ++line_;
    return !rest_.empty();
  }

  bool take(char c) {
    skip_spaces();
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  // A string in quotes, or else what stands before one of `ends`.
  std::string word(const char* ends) {
    skip_spaces();
    if (rest_.starts_with('"') || rest_.starts_with('\'')) return quoted();
    std::string text(cut(rest_.find_first_of(ends)));
    text.erase(text.find_last_not_of(" \t") + 1);
    if (text.starts_with('{') || text.starts_with('[')) {
      fail("expected a string, a number or a boolean, got '{:.80}'", text);
    }
    if (std::ranges::any_of(text, [](unsigned char c) { return c >= 0x80; })) {
      fail(
          "expected only ASCII outside quotes, got '{:.80}'; look for a curly quote or a no-break "
          "space",
          text);
    }
    return text;
  }

  // The items after a '['.
  std::vector<std::string> array() {
    std::vector<std::string> items;
    while (find_word()) {
      if (take(']')) return items;
      if (rest_.starts_with(',')) fail("an item of the array is missing");
      items.push_back(word(",]#\r\n"));
      find_word();
      if (!take(',') && !rest_.starts_with(']')) break;
    }
    fail("expected ',' or ']' in the array, got '{:.80}'", rest_of_line());
  }

  void end_line() {
    skip_to_line_end();
    if (!rest_.empty() && !rest_.starts_with('\n')) {
      fail("expected one value on the line, got '{:.80}' after it", rest_of_line());
    }
  }

  std::string_view rest_of_line() const { return rest_.substr(0, rest_.find_first_of("\r\n")); }

 private:
  std::string_view cut(std::size_t length) {
    const std::string_view part = rest_.substr(0, length);
    rest_.remove_prefix(part.size());
    return part;
  }

  void skip_spaces() { cut(rest_.find_first_not_of(" \t")); }

  void skip_to_line_end() {
    if (take('#')) cut(rest_of_line().size());
    if (take('\r') && !rest_.starts_with('\n')) fail("lines must end in LF or CRLF, not CR");
  }

  std::string quoted() {
    const std::string_view line = rest_of_line();
    const char quote = line.front();
    if (line.starts_with(std::string(3, quote)))
      fail("a string must stand on one line, in single or double quotes, not in triple ones");
    std::size_t end = 1;
    while (end < line.size() && line[end] != quote)
      end += quote == '"' && line[end] == '\\' ? 2 : 1;
    if (end >= line.size()) fail("the closing quote is missing in {:.80}", line);
    const std::string_view text = cut(end + 1);
    if (quote == '\'') return std::string(text.substr(1, end - 1));
    const auto string = nlohmann::json::parse(text, nullptr, false);  // the escapes are the same
    if (!string.is_string()) {
      fail(
          "a bad escape, or text that is not UTF-8, in {:.80}; in single quotes, a backslash is "
          "plain text",
          text);
    }
    return string;
  }

  std::string_view rest_;
  int line_ = 1;
};

struct Entry {
  std::string name;
  std::vector<std::string> values;
  bool is_array = false;
};

Entry read_entry(Scanner& scanner) {
  const std::string_view line = scanner.rest_of_line();
  Entry entry{scanner.word("=#\r\n")};
  const bool is_assignment = !entry.name.empty() && scanner.take('=');
  entry.is_array = is_assignment && scanner.take('[');
  const std::string_view value = scanner.rest_of_line();
  if (!is_assignment || (!entry.is_array && (value.empty() || value.starts_with('#')))) {
    fail("expected name = value, got '{:.80}'", line);
  }
  entry.values = entry.is_array ? scanner.array() : std::vector{scanner.word(",#\r\n")};
  scanner.end_line();
  return entry;
}

// The flag whose table starts after a '['; null for the command's own.
const Flag* read_table(Scanner& scanner, const std::string& command, std::span<const Flag> flags) {
  const std::string name = scanner.word("]#\r\n");
  if (name.empty() || !scanner.take(']')) fail("expected [name], got '[{:.80}'", name);
  scanner.end_line();
  if (name == command) return nullptr;
  const auto flag = std::ranges::find(flags, name, &Flag::table);
  if (flag == flags.end()) fail("unknown table [{}]", name);
  return &*flag;
}

std::string as_assignment(const Entry& entry) {
  if (!entry.is_array) return entry.name + '=' + entry.values.front();
  std::vector<std::string> items;
  for (const std::string& value : entry.values) {
    std::string& item = items.emplace_back();
    for (const char c : value) {
      if (std::string_view(",()[]\\").find(c) != std::string_view::npos) item += '\\';
      item += c;
    }
  }
  return fmt::format("{}={}", entry.name, fmt::join(items, ","));
}

void expect_known_version(const std::vector<std::string>& values) {
  const std::int64_t found = formats::integer(1).read(fmt::to_string(fmt::join(values, ",")));
  if (found > version) {
    fail("{} {} is newer than this reel's {}; update reel", version_key, found, version);
  }
}

void add(Settings& settings, Entry entry, const std::string& place) {
  std::ranges::replace(entry.name, '_', '-');
  if (entry.name == version_key) return expect_known_version(entry.values);
  if (!settings.try_emplace(entry.name, Setting{entry.values, place + ": " + entry.name}).second) {
    fail("'{}' is set twice", entry.name);
  }
}

}  // namespace

Settings read_config(const std::filesystem::path& path, const std::string& command,
                     std::span<const Flag> flags) {
  const std::string text = read_text(path);
  Scanner scanner(text);
  const auto place = [&] { return fmt::format("{}:{}", path.string(), scanner.line()); };
  Settings settings;
  const Flag* table = nullptr;
  try {
    while (scanner.find_word()) {
      const std::string start = place();
      if (scanner.take('[')) {
        table = read_table(scanner, command, flags);
      } else if (table == nullptr) {
        add(settings, read_entry(scanner), start);
      } else {
        const Setting empty{{}, fmt::format("{}: [{}]", path.string(), table->table)};
        Setting& setting = settings.try_emplace(table->name, empty).first->second;
        setting.values.push_back(as_assignment(read_entry(scanner)));
      }
    }
  } catch (const Error& error) {
    fail("{}: {}", place(), error.what());
  }
  return settings;
}

std::string config_text(std::span<const Flag> flags, const std::string& invocation) {
  std::string text = fmt::format("# To run this again: {} --config config.toml\n{} = {}\n",
                                 invocation, version_key, version);
  for (const Flag& flag : flags) {
    const std::string value = flag.saved ? flag.toml() : "";
    if (!value.empty()) text += fmt::format("{} = {}\n", flag.name, value);
  }
  return text;
}

}  // namespace reel::apps
