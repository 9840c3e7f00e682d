#include "reel/chess/network.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "reel/autograd/functional.h"
#include "reel/autograd/tape.h"
#include "reel/chess/policy.h"
#include "reel/core/fail.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/mode_guard.h"
#include "reel/nn/output_plan.h"
#include "reel/train/model_file.h"

#include "network/predict.h"

namespace reel::chess {
namespace {

constexpr std::array all_planes{Planes::classic, Planes::full, Planes::mover};

const char* name_of(Planes planes) {
  return std::array{"7", "full", "mover"}[static_cast<int>(planes)];
}

std::int64_t outputs_for(Planes planes) {
  return planes == Planes::mover ? policy_size + 1 : move_indices;
}

Shape output_shape(const nn::Description& description) {
  return plan_output(description, words()).shape;
}

void softmax_to_log_odds(const Tensor& shares) {
  for (float& share : std::span(shares.data<float>(), shares.numel())) {
    const double inside = std::clamp(double{share}, 1e-30, 1 - 1e-7);
    share = static_cast<float>(std::log(inside / (1 - inside)));
  }
}

}  // namespace

Shape input_shape(Planes planes) { return {plane_count(planes), 8, 8}; }

Planes planes_of(const Shape& input) {
  for (const Planes planes : all_planes) {
    if (input == input_shape(planes)) return planes;
  }
  fail("a chess network takes samples of shape {} or {}, got {}",
       to_string(input_shape(Planes::classic)), to_string(input_shape(Planes::full)),
       to_string(input));
}

Network make_network(const std::string& description, Planes planes, nn::ModelOptions options) {
  const nn::Description whole{description, input_shape(planes), outputs_for(planes)};
  if (const Shape output = output_shape(whole); output != Shape{whole.classes}) {
    fail(
        "a chess network needs {} outputs, but this description gives {}; end it with "
        "'flatten linear(classes)' or '{}'",
        whole.classes, to_string(output), planes == Planes::mover ? "playhead" : "movehead");
  }
  return {nn::build_model(whole, options, words()), description, planes};
}

void save_network(const std::filesystem::path& path, const Network& network) {
  ModelInfo info{.description = {network.description, input_shape(network.planes),
                                 outputs_for(network.planes)},
                 .preprocessing = {{"planes", name_of(network.planes)}}};
  if (!network.seen.empty()) info.preprocessing["seen"] = network.seen;
  save_model(path, network.model, info);
}

Network load_network(const std::filesystem::path& path, Device device) {
  auto [model, info] = load_model(path, device, words());
  for (const Planes planes : all_planes) {
    if (info.preprocessing["planes"] == name_of(planes) &&
        info.description.input == input_shape(planes) &&
        output_shape(info.description) == Shape{outputs_for(planes)}) {
      return {std::move(model), info.description.text, planes, info.preprocessing["seen"]};
    }
  }
  fail("{}: not a chess network: it maps {} to {}, and its planes are '{}'", path.string(),
       to_string(info.description.input), to_string(output_shape(info.description)),
       info.preprocessing["planes"]);
}

Tensor log_odds(const nn::Model& model, const Tensor& x) {
  const NoGrad no_grad;
  const ModeGuard evaluation(model, false);
  const Tensor input = cast(x.to(model.device()), model.dtype());
  const bool shares = model.output() == nn::Output::softmax;
  const Var output = shares ? model(input) : model.logits(input);
  Tensor result = contiguous(cast(output.value(), DType::float32));
  if (model.device().is_dry_run()) return result;
  result = result.to(Device::cpu());
  if (shares) softmax_to_log_odds(result);
  return result;
}

Tensor probabilities(const nn::Model& model, const Tensor& x) {
  return sigmoid(log_odds(model, x)).value();
}

std::vector<float> move_probabilities(Network& network, const Position& position) {
  if (network.plays()) {
    const Judgement judged = judge(network, std::array{Situation{position}})[0];
    std::vector<float> all(move_indices);
    for (int i = 0; i < judged.moves.size(); ++i)
      all[judged.moves[i].index()] += judged.probabilities[i];
    return all;
  }
  return probabilities(network.model, encode({&position, 1}, network.planes)).to_vector();
}

}  // namespace reel::chess
