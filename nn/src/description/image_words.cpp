#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/nn/layers.h"

#include "description/words.h"

namespace reel::nn {
namespace {

// Whether the samples are images rather than sequences.
bool takes_images(const Word& word) {
  const int rank = word.input().size();
  if (rank != 2 && rank != 3) fail("expected images [C, H, W] or sequences [C, L]");
  return rank == 3;
}

template <class Conv>
Layer make_conv(Word& word) {
  const std::int64_t channels = positive(word, "channels");
  return Conv(word.scope(), word.input()[0], channels,
              {.kernel = positive(word, "kernel", 3),
               .stride = positive(word, "stride", 1),
               .padding = word.integer("padding", 0),
               .dilation = positive(word, "dilation", 1),
               .groups = positive(word, "groups", 1),
               .bias = word.boolean("bias", true),
               .activation = word.fold_activation()});
}

Layer conv_word(Word& word) {
  return takes_images(word) ? make_conv<Conv2d>(word) : make_conv<Conv1d>(word);
}

template <auto Pool1d, auto Pool2d>
Layer pool_word(Word& word) {
  const std::int64_t kernel = positive(word, "kernel");
  const std::int64_t stride = positive(word, "stride", kernel);
  const std::int64_t padding = word.integer("padding", 0);
  const bool ceil_mode = word.boolean("ceil_mode", false);
  return [=, images = takes_images(word)](const Var& x) {
    return images ? Pool2d(x, kernel, {stride, padding, ceil_mode})
                  : Pool1d(x, kernel, {stride, padding, ceil_mode});
  };
}

Layer adaptiveavgpool_word(Word& word) {
  return [size = positive(word, "size"), images = takes_images(word)](const Var& x) {
    return images ? adaptive_avg_pool2d(x, size) : adaptive_avg_pool1d(x, size);
  };
}

Layer convtranspose_word(Word& word) {
  const std::int64_t channels = positive(word, "channels");
  return ConvTranspose(word.scope(), word.input()[0], channels,
                       {.kernel = positive(word, "kernel", 2),
                        .stride = positive(word, "stride", 2),
                        .padding = word.integer("padding", 0),
                        .output_padding = word.integer("output_padding", 0),
                        .groups = positive(word, "groups", 1),
                        .bias = word.boolean("bias", true),
                        .dilation = positive(word, "dilation", 1),
                        .sides = takes_images(word) ? 2 : 1});
}

Layer upsample_word(Word& word) {
  const std::int64_t scale = positive(word, "scale", 2);
  const std::string name = word.text("mode", "nearest");
  if (name != "nearest" && name != "linear" && name != "bilinear" && name != "bicubic") {
    fail("'mode' must be nearest, linear, bilinear or bicubic, got '{}'", name);
  }
  using enum Interpolation;
  const Interpolation smooth = name == "bicubic" ? cubic : linear;
  const Interpolation mode = name == "nearest" ? nearest : smooth;
  return [=, align_corners = word.boolean("align_corners", false),
          images = takes_images(word)](const Var& x) {
    const Shape size =
        images ? Shape{scale * x.size(2), scale * x.size(3)} : Shape{scale * x.size(2)};
    return interpolate(x, size, mode, align_corners);
  };
}

Layer groupnorm_word(Word& word) {
  const std::int64_t groups = positive(word, "groups");
  return GroupNorm(word.scope(), groups, word.input()[0],
                   {.eps = word.number("eps", 1e-5), .affine = word.boolean("affine", true)});
}

Layer instancenorm_word(Word& word) {
  takes_images(word);
  return GroupNorm(word.scope(), word.input()[0], word.input()[0],
                   {.eps = word.number("eps", 1e-5), .affine = word.boolean("affine", false)});
}

// A linear layer, or as in a ResNet a strided 1 x 1 convolution and a batch norm.
Layer projection(const Scope& scope, const Shape& from, const Shape& to) {
  const int last = from.size() - 1;
  if (last != to.size() - 1 || last > 2)
    fail("no shortcut leads from {} to {}", to_string(from), to_string(to));
  if (last == 0) return Linear(scope / 0, from[0], to[0]);
  const Size2d stride(ceil_div(from[1], to[1]), ceil_div(from[last], to[last]));
  Layer conv;
  if (last == 1) {
    conv = Conv1d(scope / 0, from[0], to[0], {.kernel = 1, .stride = stride.width, .bias = false});
  } else {
    conv = Conv2d(scope / 0, from[0], to[0], {.kernel = 1, .stride = stride, .bias = false});
  }
  return Sequential{conv, BatchNorm(scope / 1, to[0])};
}

Layer residual_word(Word& word) {
  const bool projects = word.boolean("project", false);
  const Layer body = word.body(word.input());
  Layer shortcut = std::identity();
  if (const Shape to = projects ? word.output_of(body) : word.input(); to != word.input()) {
    shortcut = projection(word.scope() / "shortcut", word.input(), to);
  }
  return [=, activation = word.fold_activation()](const Var& x) {
    const Var change = body(x);
    const Var kept = shortcut(x);
    if (change.shape() != kept.shape()) {
      fail("the layers in brackets turn {} into {}, but must keep its shape{}",
           to_string(kept.shape()), to_string(change.shape()),
           projects ? "" : "; see project=true");
    }
    if (activation == Activation::relu) return add_relu(kept, change);
    return activate(kept + change, activation);
  };
}

Layer concat_word(Word& word) {
  return [crops = word.boolean("crop", false), body = word.body(word.input())](const Var& x) {
    Var more = body(x);
    for (int dim = 2; crops && dim < std::min(x.dim(), more.dim()); ++dim) {
      if (more.size(dim) > x.size(dim)) more = slice(more, dim, 0, x.size(dim));
    }
    return cat({x, more}, 1);
  };
}

}  // namespace

Vocabulary image_words() {
  return {{"conv", conv_word},
          {"convtranspose", convtranspose_word},
          {"maxpool", pool_word<max_pool1d, max_pool2d>},
          {"avgpool", pool_word<avg_pool1d, avg_pool2d>},
          {"adaptiveavgpool", adaptiveavgpool_word},
          {"upsample", upsample_word},
          {"groupnorm", groupnorm_word},
          {"instancenorm", instancenorm_word},
          {"residual", residual_word},
          {"concat", concat_word}};
}

}  // namespace reel::nn
