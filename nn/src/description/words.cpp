#include "reel/core/fail.h"
#include "reel/nn/description.h"
#include "reel/nn/layers.h"

namespace reel::nn {
namespace {

std::int64_t positive(Word& word, std::string_view name,
                      std::optional<std::int64_t> fallback = std::nullopt) {
  const std::int64_t value = word.integer(name, fallback);
  if (value < 1) fail("'{}' must be at least 1, got {}", name, value);
  return value;
}

void expect_images(const Word& word) {
  if (word.input().size() != 3) fail("expected images [C, H, W]");
}

Layer linear_word(Word& word) {
  const std::int64_t outputs = positive(word, "outputs");
  if (word.input().size() != 1) fail("expected flat samples; put flatten before it");
  return Linear(word.scope(), word.input()[0], outputs,
                {.bias = word.boolean("bias", true), .activation = word.fold_activation()});
}

Layer conv_word(Word& word) {
  const std::int64_t channels = positive(word, "channels");
  expect_images(word);
  return Conv2d(word.scope(), word.input()[0], channels,
                {.kernel = positive(word, "kernel", 3),
                 .stride = positive(word, "stride", 1),
                 .padding = word.integer("padding", 0),
                 .dilation = positive(word, "dilation", 1),
                 .groups = positive(word, "groups", 1),
                 .bias = word.boolean("bias", true),
                 .activation = word.fold_activation()});
}

Layer batchnorm_word(Word& word) {
  return BatchNorm(word.scope(), word.input()[0], {.activation = word.fold_activation()});
}

template <Var (*Pool)(const Var&, Size2d, Pool2dOptions)>
Layer pool_word(Word& word) {
  const std::int64_t kernel = positive(word, "kernel");
  const Pool2dOptions options{.stride = positive(word, "stride", kernel),
                              .padding = word.integer("padding", 0)};
  expect_images(word);
  return [=](const Var& x) { return Pool(x, kernel, options); };
}

Layer residual_word(Word& word) {
  return [body = word.body(word.input())](const Var& x) {
    const Var change = body(x);
    if (change.shape() != x.shape()) {
      fail("the layers in brackets turn {} into {}, but must keep its shape", to_string(x.shape()),
           to_string(change.shape()));
    }
    return x + change;
  };
}

/// A word without arguments or state.
Vocabulary::mapped_type plain(Layer layer) {
  return [layer = std::move(layer)](Word&) { return layer; };
}

}  // namespace

Vocabulary standard_words() {
  return {
      {"linear", linear_word},
      {"conv", conv_word},
      {"batchnorm", batchnorm_word},
      {"maxpool", pool_word<max_pool2d>},
      {"avgpool", pool_word<avg_pool2d>},
      {"residual", residual_word},
      {"flatten", plain([](const Var& x) { return flatten(x); })},
      {"softmax", plain([](const Var& x) { return softmax(x, 1); })},
      {"relu", plain(relu)},
      {"sigmoid", plain(sigmoid)},
      {"logsigmoid", plain(logsigmoid)},
  };
}

}  // namespace reel::nn
