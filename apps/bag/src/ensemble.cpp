#include "reel/bag/ensemble.h"

#include <utility>

#include "reel/core/context.h"
#include "reel/nn/inference.h"
#include "reel/train/model_format.h"

#include "votes.h"

namespace reel {
namespace {

using namespace model_format;

constexpr std::int64_t format_version = 1;

// As in the state_dict of a PyTorch module that has a ModuleList called `members`.
std::string prefix_of(std::int64_t member) { return fmt::format("members.{}.", member); }

// Moves a member's tensors out of `all`.
Weights take_member(Weights& all, std::int64_t member) {
  const std::string prefix = prefix_of(member);
  Weights own;
  for (auto entry = all.lower_bound(prefix); entry != all.end() && entry->first.starts_with(prefix);
       entry = all.erase(entry)) {
    own[entry->first.substr(prefix.size())] = entry->second;
  }
  if (own.empty()) fail("damaged ensemble file: it has no weights for member {}", member);
  return own;
}

Voting voting_from(const Metadata& metadata) {
  const std::string& name = text_field(metadata, "voting");
  if (name != "soft" && name != "hard") fail("damaged ensemble file: its voting is '{:.60}'", name);
  return name == "soft" ? Voting::soft : Voting::hard;
}

Ensemble ensemble_from(TensorFile& file, const ModelMaker& make_member, Device device) {
  Ensemble ensemble{.info = info_from(file.metadata)};
  if (!file.metadata.contains(ensemble_version_key)) {
    ensemble.members.push_back(model_with(file.tensors, make_member, device));
    return ensemble;
  }
  ensemble.voting = voting_from(file.metadata);
  const std::int64_t count = integer_field(file.metadata, "members");
  if (count < 1) fail("damaged ensemble file: it has {} members", count);
  for (std::int64_t member = 0; member < count; ++member) {
    ensemble.members.push_back(model_with(take_member(file.tensors, member), make_member, device));
  }
  if (!file.tensors.empty()) {
    fail("damaged ensemble file: '{:.60}' belongs to none of its {} members",
         file.tensors.begin()->first, count);
  }
  return ensemble;
}

TensorFile read_known_version(const std::filesystem::path& path) {
  TensorFile file = load_safetensors(path);
  if (file.metadata.contains(ensemble_version_key)) {
    naming(path, [&] {
      expect_version("the ensemble file", integer_field(file.metadata, ensemble_version_key),
                     format_version);
    });
  }
  return file;
}

}  // namespace

Predictions predict(const Ensemble& ensemble, const Dataset& rows, std::int64_t batch_size) {
  if (ensemble.members.empty()) fail("predict: the ensemble has no members");
  bagging::Votes votes(rows.size(), ensemble.voting);
  for (const nn::Model& member : ensemble.members) {
    std::optional<nn::Inference> inference;  // no dry run counts its memory
    if (Context::current().options().memory_limit == 0) inference.emplace(member);
    votes.add(predict(member, ensemble.info, rows, batch_size));
  }
  return votes.mean();
}

std::vector<onnx::Port> export_onnx(const std::filesystem::path& path, const Ensemble& ensemble) {
  return export_onnx(path, ensemble.members, ensemble.info, ensemble.voting == Voting::hard);
}

void save_ensemble(const std::filesystem::path& path, const Ensemble& ensemble) {
  if (ensemble.members.empty()) fail("cannot write {}: the ensemble has no members", path.string());
  TensorFile file{.metadata = naming(path, [&] { return metadata_of(ensemble.info); })};
  file.metadata[ensemble_version_key] = std::to_string(format_version);
  file.metadata["members"] = std::to_string(ensemble.members.size());
  file.metadata["voting"] = ensemble.voting == Voting::soft ? "soft" : "hard";
  for (std::int64_t member = 0; member < std::ssize(ensemble.members); ++member) {
    for (const auto& [name, tensor] : ensemble.members[member].state_dict()) {
      file.tensors[prefix_of(member) + name] = tensor;
    }
  }
  save_safetensors(path, file);
}

Ensemble load_ensemble(const std::filesystem::path& path, Device device,
                       const nn::Vocabulary& words) {
  TensorFile file = read_known_version(path);
  return naming(path, [&] {
    const ModelInfo info = info_from(file.metadata);
    expect_plugins(info, words);
    const nn::Description& description = info.description;
    if (description.text.empty()) {
      fail("its model is written in C++, and has no description; pass load_ensemble its maker");
    }
    const auto build = [&](nn::ModelOptions options) {
      return nn::build_model(description, options, words);
    };
    return ensemble_from(file, build, device);
  });
}

Ensemble load_ensemble(const std::filesystem::path& path, const ModelMaker& make_member,
                       Device device) {
  TensorFile file = read_known_version(path);
  return naming(path, [&] { return ensemble_from(file, make_member, device); });
}

}  // namespace reel
