#include "sweep/cli/settings.h"

#include <algorithm>

#include "reel/core/fail.h"

namespace reel::apps {
namespace {

std::string trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(' ') + 1));
}

// At each of the separators, but not inside brackets or after a backslash.
std::vector<std::string> split(std::string_view text, std::string_view separators) {
  constexpr std::string_view escaped = ",()[]\\";
  std::vector<std::string> items(1);
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\' && i + 1 < text.size() && escaped.find(text[i + 1]) != std::string_view::npos) {
      items.back() += text[++i];
    } else if (depth == 0 && separators.find(c) != std::string_view::npos) {
      items.emplace_back();
    } else {
      depth += (c == '(' || c == '[' ? 1 : 0) - (c == ')' || c == ']' ? 1 : 0);
      items.back() += c;
    }
  }
  if (depth != 0) fail("a bracket in '{}' has no partner; put a backslash before it", text);
  for (std::string& item : items) {
    item = trimmed(item);
    if (item.empty()) fail("a value is missing in '{}'", text);
  }
  return items;
}

// A parser puts what follows "name=" into the setting.
using Parser = void (*)(std::string_view, AnySetting&);

void read_grid(std::string_view text, AnySetting& setting) {
  const std::vector<std::string> items = split(text, ",");
  setting.values.assign(items.begin(), items.end());
}

void read_range(std::string_view text, AnySetting& setting) {
  const std::vector<std::string> items = split(text, ":,");
  const auto low = SettingValue(items.front()).number();
  const auto high = items.size() < 2 ? std::nullopt : SettingValue(items[1]).number();
  const auto has = [&](const char* word) { return std::ranges::count(items, word); };
  if (!low || !high || std::ssize(items) != 2 + has("log") + has("linear") + has("int") ||
      has("log") + has("linear") > 1) {
    fail("expected LOW:HIGH, then perhaps :log and :int, got '{}'", text);
  }
  setting.range = SettingRange{*low, *high, has("log") > 0, has("int") > 0};
}

void read_value(std::string_view text, AnySetting& setting) { setting.value = std::string(text); }
void read_dev(std::string_view text, AnySetting& setting) { setting.dev = std::string(text); }

void read_into(std::vector<AnySetting>& settings, std::string_view text, Parser parser) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals >= text.size() - 1) fail("expected name=value, got '{}'", text);
  const std::string name = trimmed(text.substr(0, equals));
  auto setting = std::ranges::find(settings, name, &AnySetting::name);
  if (setting == settings.end()) setting = settings.insert(setting, AnySetting{name});
  try {
    parser(text.substr(equals + 1), *setting);
  } catch (const Error& error) {
    fail("{}: {}", name, error.what());
  }
}

// The text is checked at once, so that the message can say where it came from.
Flag setting_flag(std::string name, std::string table, std::vector<std::string>& texts,
                  Parser parser, std::string placeholder, std::string help) {
  Format<std::string> format = formats::text(std::move(placeholder));
  format.read = [parser, as_text = format.read](std::string_view text) {
    std::vector<AnySetting> ignored;
    read_into(ignored, as_text(text), parser);
    return std::string(text);
  };
  Flag result = list(std::move(name), texts, format, std::move(help));
  result.table = std::move(table);
  return result;
}

}  // namespace

std::vector<Flag> SettingFlags::declare() {
  return {
      setting_flag("grid", "grid", grid, read_grid, "NAME=A,B", "Values to try"),
      setting_flag("range", "range", range, read_range, "NAME=LOW:HIGH",
                   "Numbers to draw from; add :log for a log scale, :int for integers"),
      setting_flag("set", "set", set, read_value, "NAME=VALUE",
                   "A value for when NAME is not varied"),
      setting_flag("dev-value", "dev", dev, read_dev, "NAME=VALUE", "The value that --dev selects"),
  };
}

std::vector<AnySetting> SettingFlags::settings() const {
  std::vector<AnySetting> settings;
  for (const std::string& text : grid) read_into(settings, text, read_grid);
  for (const std::string& text : range) read_into(settings, text, read_range);
  for (const std::string& text : set) read_into(settings, text, read_value);
  for (const std::string& text : dev) read_into(settings, text, read_dev);
  return settings;
}

}  // namespace reel::apps
