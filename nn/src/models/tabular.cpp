// The default network for tables. docs/reference/tables.md has the reasons, and
// train/src/tabular.cpp the recipe.
#include "models/tabular.h"

#include <algorithm>
#include <cmath>

#include "reel/core/fail.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/layers.h"

#include "optional_dropout.h"

namespace reel::nn {
namespace {

// Adam moves every weight at one pace, so a factor on an input sets how fast it is learnt.
constexpr double value_gain = 0.4;
constexpr double bin_gain = 0.25;
constexpr double gate_gain = 30;
// Numbers level off at so many deviations.
constexpr double clip = 3;

std::int64_t size_setting(Word& config, std::string_view name, std::int64_t usual,
                          std::int64_t least = 1) {
  const std::int64_t value = config.integer(name, usual);
  if (value < least) fail("'{}' must be at least {}, got {}", name, least, value);
  return value;
}

Buffer filled(const Scope& scope, std::string_view name, std::int64_t count, double value,
              DType dtype = DType::float32) {
  return scope.buffer(name, full({}, value, {dtype}).expand({count}));
}

// A learned vector for each category of a one-hot column. One with few rows would serve as their
// name, so training mostly leaves it out, as if it were unknown.
Layer embedded(const Scope& scope, std::int64_t first, std::int64_t count, std::int64_t width,
               double rows) {
  const double dropout =
      rows > 0 ? 0.8 * std::clamp((64 - rows / double(count)) / 48, 0.0, 1.0) : 0;
  const Layer drop = optional_dropout(scope / "dropout", dropout);
  const Linear table(scope, count, width, {.bias = false, .init = init::normal(0, 0.02)});
  return [=, gain = filled(scope, "gain", 1, 1)](const Var& x) {
    Var factor = gain.value();
    if (dropout > 0 && scope.training())
      factor = drop(expand(factor, {x.size(0), 1})) * (1 - dropout);
    return table(slice(x, 1, first, first + count)) * factor;
  };
}

// [N, inputs] to [N, width]: a linear map of each number, of how far it has passed each of its
// bins, and of the embeddings. A gate for each input lets the network drop it at once.
Layer encoder(Word& config, const Scope& scope, std::int64_t width) {
  const std::int64_t bins = size_setting(config, "bins", 0, 0);
  const std::int64_t embedding = size_setting(config, "embedding", 16);
  const double rows = config.number("rows", 0);                         // of the training data
  const std::vector<std::int64_t> spans = config.integers("embedded");  // first, count, first...
  std::vector<Layer> embeddings;
  std::int64_t plain = config.input().numel();
  for (std::size_t i = 0; i < spans.size(); i += 2) {
    if (i + 1 == spans.size() || spans[i] < 0 || spans[i + 1] < 1 || spans[i + 1] > plain) {
      fail("'embedded' must hold the first input and the count of each column");
    }
    plain -= spans[i + 1];
    embeddings.push_back(embedded(scope / "embeddings" / std::ssize(embeddings), spans[i],
                                  spans[i + 1], embedding, rows));
  }
  const Buffer input = scope.buffer("input", arange(plain));
  const Buffer center = filled(scope, "center", plain, 0);
  const Buffer scale = filled(scope, "scale", plain, 1);
  const Buffer bin_input =
      filled(scope, "bin_input", bins, 0, DType::int64);  // among the plain ones
  const Buffer bin_low = filled(scope, "bin_low", bins, 0);
  const Buffer bin_width = filled(scope, "bin_width", bins, 1);
  const Buffer bin_mean = filled(scope, "bin_mean", bins, 0);
  const Buffer bin_scale = filled(scope, "bin_scale", bins, 0);

  const std::int64_t values = plain + embedding * std::ssize(embeddings);
  const Parameter gate = scope.parameter("gate", {plain}, init::constant(1 / gate_gain));
  const Linear of_values(scope / "values", values, width);
  // Each unit starts as a random walk along each number, and so the members differ as trees do.
  const Parameter of_bins =
      scope.parameter("bins.weight", {width, bins}, init::normal(0, 5 / std::sqrt(double(values))));

  return [=](const Var& sample) {
    const Var x = flatten(sample);
    const Var numbers = embeddings.empty() ? x : index_select(x, 1, input.value());
    const Var clipped = tanh((numbers - center.value()) / (Var(scale.value()) * clip));
    std::vector<Var> parts{clipped * (gate * (clip * value_gain * gate_gain))};
    for (const Layer& embed : embeddings) parts.push_back(embed(x));
    Var smooth = of_values(embeddings.empty() ? parts[0] : cat(parts, 1));
    if (bins == 0) return smooth;

    const Var passed =
        (index_select(numbers, 1, bin_input.value()) - bin_low.value()) / bin_width.value();
    const Var gains =
        index_select(gate, 0, bin_input.value()) * bin_scale.value() * (bin_gain * gate_gain);
    return smooth + linear(clamp(passed, 0, 1) - bin_mean.value(), of_bins * gains);
  };
}

// [N, members, in] to [N, members, out], each member with its own weights.
Layer each_linear(const Scope& scope, std::int64_t members, std::int64_t in, std::int64_t out) {
  const Parameter weight = scope.parameter("weight", {members, in, out}, init::fan_in(in));
  const Parameter bias = scope.parameter("bias", {members, out}, init::fan_in(in));
  return [=](const Var& x) {
    return scope.run("Linear",
                     [&] { return transpose(matmul(transpose(x, 0, 1), weight), 0, 1) + bias; });
  };
}

// Logits whose softmax is the mean of the members', and that lie where theirs do.
Var mean_of_probabilities(const Var& logits) {
  const Var totals = logsumexp(logits, 2, /*keepdim=*/true);
  return logsumexp(logits - totals, 1) + mean(totals, 1) - std::log(double(logits.size(1)));
}

}  // namespace

Layer tabular(Word& config) {
  const Scope scope = config.scope();
  const std::int64_t members = size_setting(config, "members", 1);
  const std::int64_t width = size_setting(config, "width", 128);
  const std::int64_t depth = size_setting(config, "depth", 2);
  const std::int64_t outputs = size_setting(config, "outputs", 1);
  const double dropout = config.number("dropout", 0);
  const bool has_classes = config.boolean("classes", false);
  if (depth > 100) fail("'depth' must be at most 100, got {}", depth);

  const Layer encode = encoder(config, scope / "encoder", members * width);
  Sequential trunk;
  for (std::int64_t layer = 1; layer <= depth; ++layer) {
    trunk.layers.emplace_back(relu);
    if (dropout != 0) trunk.layers.emplace_back(Dropout(scope / "dropout" / layer, dropout));
    trunk.layers.push_back(layer < depth
                               ? each_linear(scope / "hidden" / layer, members, width, width)
                               : each_linear(scope / "head", members, width, outputs));
  }
  const Buffer center = filled(scope, "target.center", outputs, 0);
  const Buffer scale = filled(scope, "target.scale", outputs, 1);

  return [=](const Var& x) {
    const Var encoded = (scope / "encoder").run("Encoder", [&] { return encode(x); });
    Var each =
        trunk(reshape(encoded, {x.size(0), members, width})) * scale.value() + center.value();
    if (members == 1) return squeeze(each, 1);
    if (scope.training()) return each;
    return has_classes && outputs > 1 ? mean_of_probabilities(each) : mean(each, 1);
  };
}

}  // namespace reel::nn
