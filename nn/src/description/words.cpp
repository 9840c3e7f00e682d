#include "words.h"

#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/io/text.h"
#include "reel/kernels/check_values.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/description.h"
#include "reel/nn/layers.h"
#include "reel/nn/replayable.h"

#include "models/decoders.h"
#include "models/tabular.h"
#include "models/vision.h"

namespace reel::nn {
namespace {

Layer linear_word(Word& word) {
  const std::int64_t outputs = positive(word, "outputs");
  const Shape& input = word.input();
  if (input.size() > 2) fail("expected flat samples or sequences; put flatten before it");
  Linear::Options options{.bias = word.boolean("bias", true),
                          .activation = word.fold_activation(/*any=*/true)};
  if (const std::string layer = word.text("tie", ""); !layer.empty()) {
    options.tied = word.scope().find(layer + ".weight");
  }
  return Linear(word.scope(), input[input.size() - 1], outputs, options);
}

Layer batchnorm_word(Word& word) {
  const double momentum = word.number("momentum", BatchNorm::Options().momentum);
  if (momentum < 0 || momentum > 1) fail("'momentum' must be from 0 to 1, got {}", momentum);
  return BatchNorm(word.scope(), word.input()[0],
                   {.momentum = momentum, .activation = word.fold_activation()});
}

Layer layernorm_word(Word& word) {
  const Shape& input = word.input();
  const std::int64_t dims = positive(word, "dims", input.size() == 3 ? 3 : 1);
  if (dims > input.size()) fail("'dims' is {}, but a sample has {}", dims, input.size());
  return LayerNorm(word.scope(), Shape(std::span(input.end() - dims, input.end())),
                   {.eps = word.number("eps", 1e-5)});
}

Layer dropout_word(Word& word) { return Dropout(word.scope(), word.number("p", 0.5)); }

Layer embedding_word(Word& word) {
  const std::int64_t count = positive(word, "count");
  const std::int64_t width = positive(word, "width");
  const std::int64_t padding = word.integer("padding_idx", count);
  const Embedding table(word.scope(), count, width,
                        {.init = init::normal(0, word.number("std", 1)),
                         .padding_idx = padding == count ? std::nullopt : std::optional(padding)});
  return [table](const Var& x) { return table(as_indices(x)); };
}

Layer rmsnorm_word(Word& word) {
  const Shape& input = word.input();
  const double eps = word.number("eps", -1);
  return RmsNorm(word.scope(), {input[input.size() - 1]},
                 {.eps = eps == -1 ? std::nullopt : std::optional(eps)});
}

Layer gelu_word(Word& word) {
  const std::string form = word.text("approximate", "none");
  if (form != "none" && form != "tanh") fail("'approximate' must be none or tanh, got '{}'", form);
  return form == "tanh" ? gelu_tanh : gelu;
}

Layer checkpoint_word(Word& word) { return checkpointed(word.scope(), word.body(word.input())); }

Layer reshape_word(Word& word) {
  Shape sample{word.integer("channels")};
  for (const char* name : {"height", "width"}) {
    if (const std::int64_t size = word.integer(name, 0); size != 0) sample.push_back(size);
  }
  sample = resolve_shape("reshape", word.input(), sample);
  return [sample](const Var& x) {
    Shape shape = sample;
    shape.insert(0, x.size(0));
    return reshape(x, shape);
  };
}

Layer transpose_word(Word& word) {
  if (word.input().size() != 2) fail("expected samples of two dimensions");
  return [](const Var& x) { return transpose(x, 1, 2); };
}

Layer hardtanh_word(Word& word) {
  const double least = word.number("min", -1);
  const double most = word.number("max", 1);
  return [=](const Var& x) { return hardtanh(x, least, most); };
}

Layer leakyrelu_word(Word& word) {
  return
      [slope = word.number("negative_slope", 0.01)](const Var& x) { return leaky_relu(x, slope); };
}

Layer softplus_word(Word& word) {
  const double beta = word.number("beta", 1);
  const double threshold = word.number("threshold", 20);
  return [=](const Var& x) { return softplus(x, beta, threshold); };
}

/// A word without arguments or state.
LayerType plain(Var (*layer)(const Var&)) {
  return [layer](Word&) { return layer; };
}

}  // namespace

std::int64_t positive(Word& word, std::string_view name, std::optional<std::int64_t> fallback) {
  const std::int64_t value = word.integer(name, fallback);
  if (value < 1) fail("'{}' must be at least 1, got {}", name, value);
  return value;
}

Layer activation_named(Word& word, std::string_view argument, const char* fallback) {
  const std::string name = word.text(argument, fallback);
  if (name == "gelu_new" || name == "gelu_fast" || name == "gelu_pytorch_tanh") return gelu_tanh;
  if (name == "gelu") return gelu;
  if (name == "relu") return relu;
  if (name == "silu" || name == "swish") return silu;
  fail("reel does not implement the {} {}", argument, quote(name));
}

Var as_indices(const Var& x) {
  if (x.requires_grad()) fail("embedding: indices have no gradient; put it first");
  if (is_floating(x.dtype())) {
    launch(x.device(), kernels::CheckValues{contiguous(x.value()), Fault::not_index});
  }
  return cast(x, DType::int64);
}

Vocabulary built_in_words() {
  Vocabulary words{
      {"linear", linear_word},
      {"embedding", embedding_word},
      {"globalavgpool", plain(global_avg_pool)},
      {"globalmaxpool", plain(global_max_pool)},
      {"batchnorm", batchnorm_word},
      {"layernorm", layernorm_word},
      {"rmsnorm", rmsnorm_word},
      {"checkpoint", checkpoint_word},
      {"dropout", dropout_word},
      {"reshape", reshape_word},
      {"flatten", plain([](const Var& x) { return flatten(x); })},
      {"transpose", transpose_word},
      {"softmax", plain([](const Var& x) { return softmax(x, 1); })},
      {"logsoftmax", plain([](const Var& x) { return log_softmax(x, 1); })},
      {"relu", plain(relu)},
      {"leakyrelu", leakyrelu_word},
      {"sigmoid", plain(sigmoid)},
      {"logsigmoid", plain(logsigmoid)},
      {"tanh", plain(tanh)},
      {"hardtanh", hardtanh_word},
      {"silu", plain(silu)},
      {"gelu", gelu_word},
      {"softplus", softplus_word},
      {"tabular", tabular},
      {"gpt2", gpt2},
      {"llama", llama},
      {"resnet", resnet},
      {"vit", vit},
      {"dinov2", dinov2},
  };
  words.merge(image_words());
  words.merge(sequence_words());
  for (auto& [name, make] : words) {
    make = [inner = std::move(make)](Word& word) { return replayable(inner(word)); };
  }
  return words;
}

}  // namespace reel::nn
