// ResNet (He and others, 2016) under timm's names, with the wide, ResNeXt and D variants.
#include <algorithm>
#include <cmath>

#include "reel/core/fail.h"
#include "reel/io/text.h"

#include "description/words.h"
#include "models/vision.h"

namespace reel::nn {
namespace {

struct ResnetConv {
  std::int64_t out, kernel, stride = 1, groups = 1;
  Activation activation = Activation::relu;
};

// Appends a convolution and its batch norm, and moves `channels` on.
void add_conv_norm(Sequential& layers, const Scope& conv, const Scope& norm, std::int64_t& channels,
                   const ResnetConv& how) {
  const Init kaiming = init::normal(0, std::sqrt(2 / double(how.out * how.kernel * how.kernel)));
  layers.layers.emplace_back(Conv2d(conv, channels, how.out,
                                    {.kernel = how.kernel,
                                     .stride = how.stride,
                                     .padding = how.kernel / 2,
                                     .groups = how.groups,
                                     .bias = false,
                                     .init = kaiming}));
  layers.layers.emplace_back(BatchNorm(norm, channels = how.out, {.activation = how.activation}));
}

Layer resnet_block(const Scope& scope, std::int64_t& channels, std::vector<ResnetConv> convs,
                   std::int64_t stride, bool pools_shortcut) {
  Sequential body;
  Sequential shortcut;
  std::int64_t in = channels;
  convs.back().activation = Activation::none;
  for (int number = 1; const ResnetConv& conv : convs) {
    const std::string suffix = std::to_string(number++);
    add_conv_norm(body, scope / ("conv" + suffix), scope / ("bn" + suffix), channels, conv);
  }
  if (stride > 1 || in != channels) {
    const int first = pools_shortcut ? 1 : 0;
    if (pools_shortcut && stride > 1) {
      shortcut.layers.emplace_back(
          [](const Var& x) { return avg_pool2d(x, 2, {.ceil_mode = true}); });
    }
    add_conv_norm(shortcut, scope / "downsample" / first, scope / "downsample" / (first + 1), in,
                  {channels, 1, pools_shortcut ? 1 : stride, 1, Activation::none});
  }
  return [=](const Var& x) {
    return scope.run("Block", [&] {
      const Var change = body(x);
      return add_relu(change, shortcut(x));
    });
  };
}

}  // namespace

Layer resnet(Word& config) {
  const Scope scope = config.scope();
  const std::vector<std::int64_t> depths = config.integers("layers");
  if (depths.empty() || depths.size() > 4 || std::ranges::min(depths) < 1 ||
      std::ranges::max(depths) > 100) {
    fail("'layers' must have from 1 to 100 blocks for each of up to four stages");
  }
  const std::string block = config.text("block", "basic");
  if (block != "basic" && block != "bottleneck")
    fail("'block' must be basic or bottleneck, got {}", quote(block));
  const std::int64_t groups = positive(config, "cardinality", 1);
  const std::int64_t base_width = positive(config, "base_width", 64);
  std::vector<double> stage_channels = config.numbers("channels");
  if (stage_channels.empty()) stage_channels = {64, 128, 256, 512};
  if (stage_channels.size() < depths.size() || std::ranges::min(stage_channels) < 1 ||
      std::ranges::max(stage_channels) > 65'536) {
    fail("'channels' must have a number from 1 to 65536 for each stage");
  }
  if (groups > 1024 || base_width > 4096)
    fail("'cardinality' is at most 1024, and 'base_width' 4096");
  const bool pools_shortcut = config.boolean("avg_down", false);

  std::int64_t channels = image_channels(config);
  Sequential backbone{image_input(config, channels)};
  if (const Scope stem = scope / "conv1"; config.boolean("deep_stem", false)) {
    add_conv_norm(backbone, stem / 0, stem / 1, channels, {32, 3, 2});
    add_conv_norm(backbone, stem / 3, stem / 4, channels, {32, 3});
    add_conv_norm(backbone, stem / 6, scope / "bn1", channels, {64, 3});
  } else {
    add_conv_norm(backbone, stem, scope / "bn1", channels, {64, 7, 2});
  }
  backbone.layers.emplace_back([](const Var& x) { return max_pool2d(x, 3, {2, 1}); });

  for (int stage = 0; stage < std::ssize(depths); ++stage) {
    const std::int64_t planes = std::llround(stage_channels[stage]);
    const std::int64_t width = planes * base_width / 64 * groups;
    for (std::int64_t i = 0; i < depths[stage]; ++i) {
      const std::int64_t stride = stage > 0 && i == 0 ? 2 : 1;
      std::vector<ResnetConv> convs{{planes, 3, stride}, {planes, 3}};
      if (block == "bottleneck") convs = {{width, 1}, {width, 3, stride, groups}, {4 * planes, 1}};
      backbone.layers.push_back(resnet_block(scope / fmt::format("layer{}", stage + 1) / i,
                                             channels, convs, stride, pools_shortcut));
    }
  }
  backbone.layers.emplace_back(global_avg_pool);
  return with_linear_head(config, backbone, scope / "fc", channels);
}

}  // namespace reel::nn
