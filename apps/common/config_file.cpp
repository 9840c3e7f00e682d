#include "common/config_file.h"

#include <algorithm>
#include <sstream>

#include <CLI/Config.hpp>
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

// CLI11 cuts a string at a '#' and knows no escapes, so a quoted value is read here.
std::string read_string(const std::string& value) {
  std::istringstream stream(value);
  std::string text;
  if (stream.peek() == '\'') {
    if (std::getline(stream.ignore(), text, '\'').eof()) fail("the closing quote is missing");
  } else {
    try {
      nlohmann::json string;
      stream >> string;
      text = string;
    } catch (const nlohmann::json::parse_error&) {
      fail("a bad escape or no closing quote in {}", value);
    }
  }
  if (char next = '#'; stream >> next && next != '#') {
    fail("expected one string on one line, got {}", value);
  }
  return text;
}

CLI::ConfigItem read_line(const std::string& line) {
  const std::size_t equals = line.find('=');
  const std::size_t start = line.find_first_not_of(" \t", equals + 1);
  std::istringstream stream(line);
  const std::vector<CLI::ConfigItem> items = CLI::ConfigTOML().from_config(stream);
  if (equals == std::string::npos || start == std::string::npos || items.size() != 1) {
    fail("expected name = value, got '{:.80}'", line);
  }
  CLI::ConfigItem item = items.front();
  if (line[start] == '"' || line[start] == '\'') {
    item.inputs = {read_string(line.substr(start))};
  } else if (line[start] == '[' && line.find(']') >= line.find('#')) {
    fail("an array must stand on one line and hold no '#', got '{:.80}'", line);
  }
  item.name = item.fullname();
  std::ranges::replace(item.name, '_', '-');
  return item;
}

void expect_known_version(const std::vector<std::string>& values) {
  const std::int64_t found = formats::integer(1).read(CLI::detail::join(values));
  if (found > version) {
    fail("{} {} is newer than this reel's {}; update reel", version_key, found, version);
  }
}

}  // namespace

Settings read_config(const std::filesystem::path& path, const std::string& command) {
  std::istringstream text(read_text(path));
  Settings settings;
  std::string line;
  for (int number = 1; std::getline(text, line); ++number) {
    line.erase(0, line.find_first_not_of(" \t"));
    line.erase(line.find_last_not_of(" \t\r") + 1);
    const std::string place = fmt::format("{}:{}", path.string(), number);
    if (line.find('\r') != std::string::npos)
      fail("{}: lines must end in LF or CRLF, not CR", place);
    if (line.empty() || line.starts_with('#') || line == '[' + command + ']') continue;
    try {
      const CLI::ConfigItem item = read_line(line);
      if (item.name == version_key) {
        expect_known_version(item.inputs);
      } else if (!settings.try_emplace(item.name, Setting{item.inputs, place + ": " + item.name})
                      .second) {
        fail("'{}' is set twice", item.name);
      }
    } catch (const Error& error) {
      fail("{}: {}", place, error.what());
    }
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
