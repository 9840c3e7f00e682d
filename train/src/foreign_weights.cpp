#include "reel/train/foreign_weights.h"

#include <algorithm>
#include <set>

#include "reel/io/json.h"
#include "reel/io/text.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using NamedTensors = std::map<std::string, Tensor>;

std::vector<fs::path> shards_of(const fs::path& index) {
  return read_json(read_json_file(index), index.string() + " is no index of safetensors",
                   [&](const nlohmann::json& all) {
                     std::set<fs::path> shards;
                     for (const std::string name : all.at("weight_map")) {
                       if (fs::path(name).has_parent_path())
                         fail("the shard {} is not in its folder", quote(name));
                       shards.insert(index.parent_path() / name);
                     }
                     if (shards.empty()) fail("it names no shard");
                     return std::vector(shards.begin(), shards.end());
                   });
}

std::string without_wrappers(std::string name) {
  constexpr std::string_view compiled = "_orig_mod.";  // of any part
  for (std::size_t at = 0; (at = name.find(compiled, at)) != std::string::npos;)
    name.erase(at, compiled.size());
  return name;
}

}  // namespace

std::vector<fs::path> weight_files(const fs::path& path) {
  if (!fs::is_directory(path))
    return path.extension() == ".json" ? shards_of(path) : std::vector{path};
  const fs::path whole = path / "model.safetensors";
  const fs::path index = path / "model.safetensors.index.json";
  return !fs::exists(whole) && fs::exists(index) ? shards_of(index) : std::vector{whole};
}

TensorFile load_weight_files(const fs::path& path) {
  TensorFile all;
  for (const fs::path& file : weight_files(path)) {
    TensorFile shard = load_safetensors(file);
    all.tensors.merge(shard.tensors);
    all.metadata.merge(shard.metadata);
    if (!shard.tensors.empty())
      fail("{}: another shard has {} too", file.string(), quote(shard.tensors.begin()->first));
  }
  // safetensors.torch.save_model notes each name that it drops, with the one that it keeps.
  for (const auto& [dropped, kept] : all.metadata) {
    if (dropped.find('.') != std::string::npos && all.tensors.contains(kept)) {
      all.tensors.try_emplace(dropped, all.tensors.at(kept));
    }
  }
  return all;
}

NamedTensors unwrapped(const NamedTensors& given, const NamedTensors& own) {
  const auto is_own = [&](const auto& entry) { return own.contains(entry.first); };
  if (given.empty()) return given;
  NamedTensors plain;
  for (const auto& [name, tensor] : given)
    plain[own.contains(name) ? name : without_wrappers(name)] = tensor;
  if (plain.size() < given.size()) return given;

  // A scope that all names share, such as "module.", goes if the rest are then the model's.
  for (NamedTensors inner = plain; !std::ranges::any_of(plain, is_own);) {
    const std::string& first = inner.begin()->first;
    const std::string scope = first.substr(0, first.find('.') + 1);
    if (scope.empty() || !inner.rbegin()->first.starts_with(scope)) break;
    NamedTensors next;
    for (const auto& [name, tensor] : inner) next[name.substr(scope.size())] = tensor;
    inner = std::move(next);
    if (std::ranges::any_of(inner, is_own)) plain = inner;
  }
  for (const auto& [name, tensor] : own) {
    constexpr std::string_view counter = "num_batches_tracked";
    if (name.ends_with(counter) &&
        plain.contains(name.substr(0, name.size() - counter.size()) + "running_mean")) {
      plain.try_emplace(name, tensor);
    }
  }
  return plain;
}

}  // namespace reel
