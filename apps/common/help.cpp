#include "common/help.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace reel::apps {
namespace {

constexpr std::size_t help_column = 26;

std::string help_entry(const std::string& name, const std::string& help) {
  const std::string margin(help_column, ' ');
  std::string text = "  " + name;
  text += text.size() < help_column ? margin.substr(text.size()) : '\n' + margin;
  for (const char c : help) text += c == '\n' ? c + margin : std::string(1, c);
  return text + '\n';
}

std::string help_entry(const Flag& flag, const Command& command) {
  std::string name = spellings_of(flag, command);
  if (flag.kind == Flag::Kind::toggle) return help_entry(name, flag.help);
  if (flag.kind == Flag::Kind::value || flag.kind == Flag::Kind::list)
    name += ' ' + flag.placeholder;
  if (flag.kind == Flag::Kind::list && flag.is_greedy) name += "...";
  std::string shown = flag.toml();
  std::erase(shown, '"');
  return help_entry(name,
                    shown.empty() ? flag.help : fmt::format("{} [default: {}]", flag.help, shown));
}

}  // namespace

std::string spellings_of(const Flag& flag, const Command& command) {
  std::string names = (flag.letter.empty() ? "" : '-' + flag.letter + ',') + flag.spelling();
  if (const auto more = command.aliases.find(flag.name); more != command.aliases.end()) {
    names += fmt::format(",{}", fmt::join(more->second, ","));
  }
  return names;
}

std::string help_of(const Command& command, const std::string& words,
                    const std::vector<Flag>& common) {
  std::vector<std::pair<std::string, std::string>> sections;  // in the order of their first entries
  const auto add = [&](const std::string& title, const std::string& entry) {
    auto found = std::ranges::find(sections, title, &std::pair<std::string, std::string>::first);
    (found == sections.end() ? sections.emplace_back(title, "") : *found).second += entry;
  };
  std::string usage = words + (command.subcommands.empty() ? " [OPTIONS]" : " COMMAND [OPTIONS]");
  for (const Command& each : command.subcommands) add("Commands", help_entry(each.name, each.help));
  for (const Flag& flag : command.flags) {
    if (flag.kind != Flag::Kind::positional && flag.kind != Flag::Kind::trailing) continue;
    usage += ' ' + flag.spelling();
    add("Arguments", help_entry(flag, command));
  }
  for (const auto* flags : {&command.flags, &common}) {
    for (const Flag& flag : *flags) {
      if (flag.kind == Flag::Kind::positional || flag.kind == Flag::Kind::trailing) continue;
      add(flag.group, help_entry(flag, command));
    }
  }
  add(common.front().group,
      help_entry("-h,--help", "Show this help") + help_entry("--version", "Show the version"));

  std::string text = fmt::format("{}\nUsage: {}\n", command.help, usage);
  for (const auto& [title, entries] : sections) text += fmt::format("\n{}:\n{}", title, entries);
  return text + fmt::format("\nExamples:\n  {}\n", fmt::join(command.examples, "\n  "));
}

}  // namespace reel::apps
