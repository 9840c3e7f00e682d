#include "words.h"

#include <algorithm>
#include <fstream>

#include <boost/tokenizer.hpp>

#include "reel/train/file_kinds.h"

namespace reel::sweeps {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using results::matches;

constexpr std::uintmax_t most_config_bytes = 1 << 20;

fs::file_status status_of(const std::string& word) {
  std::error_code no_path;
  return fs::status(word, no_path);
}

// Roughly as a shell would, which also does for a line of TOML, YAML or JSON.
void split(const std::string& line, Words& tokens) {
  const boost::escaped_list_separator<char> separator("", " \t\r\n;&|()[]=,", "\"'");
  for (const std::string& token : boost::tokenizer(line, separator)) {
    if (!token.empty()) tokens.push_back(token);
  }
}

// A path stays whole, whatever characters it has.
Words tokens_of(const Words& words) {
  Words tokens;
  for (const std::string& word : words) {
    const std::size_t sign = word.find('=');
    if (fs::exists(status_of(word))) {
      tokens.push_back(word);
    } else if (sign != std::string::npos && fs::exists(status_of(word.substr(sign + 1)))) {
      split(word.substr(0, sign), tokens);
      tokens.push_back(word.substr(sign + 1));
    } else {
      split(word, tokens);
    }
  }
  return tokens;
}

void add_paths(const Words& tokens, std::vector<NamedPath>& paths) {
  std::string flag;
  for (const std::string& token : tokens) {
    if (fs::exists(status_of(token))) paths.push_back({token, flag});
    flag = token.substr(std::min(token.find_first_not_of('-'), token.size()));
    if (flag.ends_with(':')) flag.pop_back();
  }
}

}  // namespace

bool trains_with_reel(const Words& words) {
  const Words tokens = tokens_of(words);
  if (tokens.empty()) return false;
  const bool is_launched =
      matches("?(*/)@(mpiexec*|mpirun*|prterun|srun|env|?(ba|da|z|k)sh|time|nice|numactl|stdbuf)",
              tokens.front());
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool is_flags_value = i > 0 && !is_launched && matches("-*[!-]", tokens[i - 1]);
    if (matches("?(*/)reel-@(train|bag|chess)", tokens[i]) && !is_flags_value &&
        !fs::is_directory(status_of(tokens[i]))) {
      return true;
    }
  }
  return false;
}

std::vector<NamedPath> named_paths(const Words& words) {
  std::vector<NamedPath> paths;
  add_paths(tokens_of(words), paths);
  Words configured;
  for (const auto& [path, flag] : paths) {
    std::error_code error;
    if (flag != "config" || fs::file_size(path, error) > most_config_bytes) continue;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with('#')) split(line, configured);
    }
  }
  add_paths(configured, paths);
  return paths;
}

std::vector<fs::path> inputs_of(const Definition& definition) {
  Words words = definition.command.words;
  if (words.empty()) return {};
  for (const auto* settings : {&definition.variables, &definition.constants}) {
    for (const AnySetting& setting : *settings) {
      if (setting.value) words.insert(words.end(), {setting.name, setting.value->text()});
      for (const SettingValue& value : setting.values) {
        words.insert(words.end(), {setting.name, value.text()});
      }
    }
  }
  const bool is_reels = trains_with_reel(definition.command.words);
  std::vector<fs::path> inputs;
  for (const auto& [path, flag] : named_paths(words)) {
    // Another program may be given a folder for any purpose.
    if (!fs::is_directory(path) || (is_reels && flag.ends_with("data"))) inputs.emplace_back(path);
  }
  return inputs;
}

}  // namespace reel::sweeps
