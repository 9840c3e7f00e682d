#include "reel/core/registry.h"

#include <filesystem>
#include <set>

#include "reel/core/fail.h"
#include "reel/nn/layer_origins.h"
#include "reel/nn/replayable.h"

#include "parser.h"
#include "words.h"

namespace reel {
namespace nn {
namespace {

Registry<LayerType>& layer_types() {
  static Registry<LayerType> registry("layer type", [] {
    std::vector<Registry<LayerType>::Entry> entries;
    for (const auto& [name, make] : built_in_words()) entries.push_back({name, make});
    return entries;
  }());
  return registry;
}

void collect_names(const std::vector<ParsedWord>& words, std::set<std::string>& names) {
  for (const ParsedWord& word : words) {
    names.insert(word.name);
    if (word.body) collect_names(*word.body, names);
  }
}

}  // namespace

Vocabulary standard_words() {
  Vocabulary words;
  for (auto& entry : layer_types().entries()) words[entry.name] = std::move(entry.value);
  return words;
}

std::map<std::string, std::string> plugins_of(std::string_view description) {
  std::set<std::string> used;
  collect_names(parse_description(description), used);
  std::map<std::string, std::string> plugins;
  for (const auto& [name, make, origin] : layer_types().entries()) {
    if (!used.contains(name) || origin == from_reel || origin == from_program) continue;
    plugins[name] = std::filesystem::path(origin).filename();
  }
  return plugins;
}

}  // namespace nn

void register_layer(const std::string& name, nn::LayerType make) {
  if (!nn::is_layer_name(name)) {
    fail("'{}' cannot name a layer type: use letters, digits and _, and no digit first", name);
  }
  nn::layer_types().add(name, std::move(make));
}

void register_activation(const std::string& name, nn::Layer function) {
  register_layer(name, [layer = nn::replayable(std::move(function))](nn::Word&) { return layer; });
}

}  // namespace reel
