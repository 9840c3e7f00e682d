// The ops that layers are made of, and the losses, as in torch.nn.functional. Images are
// [N, C, H, W], and sequences [N, C, L].
#pragma once

#include <cstdint>
#include <optional>

#include "reel/autograd/ops.h"
#include "reel/core/random.h"
#include "reel/kernels/activation.h"

namespace reel {

/// Probabilities along `dim`, and their logarithms. No exponential overflows. PyTorch: F.*
Var softmax(const Var& x, int dim = -1);
Var log_softmax(const Var& x, int dim = -1);

/// The function of that name.
Var activate(const Var& x, Activation activation);

/// What linear() does beside the product.
struct LinearOptions {
  Activation activation = Activation::none;
  /// The weight is [in, out], as GPT-2's are.
  bool transposed = false;
};
/// x [..., in], weight [out, in] and bias [out] or undefined give [..., out]. The activation is
/// applied while the result is in cache. PyTorch: F.*
Var linear(const Var& x, const Var& weight, const Var& bias = {}, LinearOptions options = {});

/// The rows of weight [count, width] that the int64 `indices` [...] name, as [..., width]. The row
/// `padding_idx` gets no gradient. PyTorch: F.*
Var embedding(const Var& indices, const Var& weight, std::optional<std::int64_t> padding_idx = {});

// Convolution.

/// A setting for both sides of an image, or {for the height, for the width}.
struct Size2d {
  Size2d(std::int64_t both) : height(both), width(both) {}
  Size2d(std::int64_t height, std::int64_t width) : height(height), width(width) {}
  std::int64_t height, width;
};

/// As PyTorch's. The activation is applied after the bias.
struct Conv1dOptions {
  std::int64_t stride = 1;
  std::int64_t padding = 0;
  std::int64_t dilation = 1;
  std::int64_t groups = 1;
  Activation activation = Activation::none;
};
/// x [N, in, L], weight [out, in / groups, k] and bias [out] or undefined give [N, out, L'].
/// PyTorch: F.*
Var conv1d(const Var& x, const Var& weight, const Var& bias = {}, Conv1dOptions options = {});

/// As PyTorch's. The activation is applied after the bias.
struct Conv2dOptions {
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d dilation = 1;
  std::int64_t groups = 1;
  Activation activation = Activation::none;
};
/// x [N, in, H, W], weight [out, in / groups, kH, kW] and bias [out] or undefined give [N, out, H',
/// W']. PyTorch: F.*
Var conv2d(const Var& x, const Var& weight, const Var& bias = {}, Conv2dOptions options = {});

/// As PyTorch's. `output_padding`, which is less than the stride, lengthens the far ends.
struct ConvTranspose1dOptions {
  std::int64_t stride = 1;
  std::int64_t padding = 0;
  std::int64_t output_padding = 0;
  std::int64_t groups = 1;
  std::int64_t dilation = 1;
};
/// x [N, in, L], weight [in, out / groups, k], bias [out] or undefined. PyTorch: F.*
Var conv_transpose1d(const Var& x, const Var& weight, const Var& bias = {},
                     ConvTranspose1dOptions options = {});

/// As ConvTranspose1dOptions, for each side.
struct ConvTranspose2dOptions {
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d output_padding = 0;
  std::int64_t groups = 1;
  Size2d dilation = 1;
};
/// x [N, in, H, W], weight [in, out / groups, kH, kW], bias [out] or undefined. PyTorch: F.*
Var conv_transpose2d(const Var& x, const Var& weight, const Var& bias = {},
                     ConvTranspose2dOptions options = {});

/// relu(a + b) in one pass, which ends a residual block.
Var add_relu(const Var& a, const Var& b);

/// `linear` and `cubic` are PyTorch's bilinear and bicubic on images.
enum class Interpolation : std::uint8_t { nearest, linear, cubic };
/// Upsamples, or shrinks, x [N, C, L] or [N, C, H, W] to a `size` of {L} or {H, W}. PyTorch: F.*
Var interpolate(const Var& x, const Shape& size, Interpolation mode = Interpolation::nearest,
                bool align_corners = false);

// Pooling. Of equal maxima, the first gets the gradient.

/// Where the windows lie.
struct Pool1dOptions {
  std::int64_t stride = 0;  ///< 0 means the kernel's size
  std::int64_t padding = 0;
  bool ceil_mode = false;  ///< keeps a last window that hangs over the end
};
/// Of x [N, C, L]. PyTorch: F.*
Var max_pool1d(const Var& x, std::int64_t kernel, Pool1dOptions options = {});
Var avg_pool1d(const Var& x, std::int64_t kernel, Pool1dOptions options = {});

/// Where the windows lie.
struct Pool2dOptions {
  Size2d stride = 0;  ///< 0 means the kernel's size
  Size2d padding = 0;
  bool ceil_mode = false;
};
/// Of x [N, C, H, W]. PyTorch: F.*
Var max_pool2d(const Var& x, Size2d kernel, Pool2dOptions options = {});
Var avg_pool2d(const Var& x, Size2d kernel, Pool2dOptions options = {});

/// Averages to a given output size, whatever the input's. PyTorch: F.*
Var adaptive_avg_pool1d(const Var& x, std::int64_t size);
Var adaptive_avg_pool2d(const Var& x, Size2d size);

/// Adaptive pooling to one element, and flatten: [N, C, ...] to [N, C].
Var global_avg_pool(const Var& x);
Var global_max_pool(const Var& x);

// Normalisation.

/// What batch norm remembers. Training updates the defined ones in place.
struct RunningStatistics {
  Tensor mean, variance;  ///< [C]
  Tensor batches;         ///< one int64
};
/// As PyTorch's. The activation is applied last.
struct BatchNormOptions {
  /// Normalise by the batch's own statistics; else by the running ones.
  bool training = true;
  double momentum = 0.1;
  double eps = 1e-5;
  Activation activation = Activation::none;
};
/// x [N, C, ...], weight and bias [C]. PyTorch: F.batch_norm, which has the running statistics
/// first
Var batch_norm(const Var& x, const Var& weight, const Var& bias,
               const RunningStatistics& running = {}, BatchNormOptions options = {});

/// Over the last dimensions of x, which are `normalized_shape`. So are weight and bias, if defined.
/// PyTorch: F.*
Var layer_norm(const Var& x, const Shape& normalized_shape, const Var& weight = {},
               const Var& bias = {}, double eps = 1e-5);
/// As layer_norm(), but it only divides by the root mean square. By default eps is the dtype's
/// precision. PyTorch: F.*
Var rms_norm(const Var& x, const Shape& normalized_shape, const Var& weight = {},
             std::optional<double> eps = {});
/// {x + addend, its norm}, in one pass: a residual connection, and the norm that follows it.
Vars add_layer_norm(const Var& x, const Var& addend, const Shape& normalized_shape,
                    const Var& weight = {}, const Var& bias = {}, double eps = 1e-5);
Vars add_rms_norm(const Var& x, const Var& addend, const Shape& normalized_shape,
                  const Var& weight = {}, std::optional<double> eps = {});

/// Of x [N, C, ...], over each sample's groups of channels. Weight and bias are [C], or undefined.
/// PyTorch: F.*
Var group_norm(const Var& x, std::int64_t groups, const Var& weight = {}, const Var& bias = {},
               double eps = 1e-5);
/// group_norm() with a group for each channel. There are no running statistics. PyTorch: F.*
Var instance_norm(const Var& x, const Var& weight = {}, const Var& bias = {}, double eps = 1e-5);

// Dropout.

/// What, beside the stream, decides dropout's mask.
struct DropoutOptions {
  /// If not, x passes unchanged.
  bool training = true;
  /// One int64 on x's device, which goes up by one with each mask drawn. Undefined stands for 0.
  Tensor step = {};
  /// Where x's first row stands in the whole batch.
  std::int64_t first_row = 0;
};
/// Zeroes each element with probability p, and divides the others by 1 - p. The mask depends on the
/// stream, the step and the element's place in the whole batch, and on nothing else. PyTorch: F.*
Var dropout(const Var& x, double p, RandomStream stream, const DropoutOptions& options = {});

// Losses. Input and target have one shape unless a comment says otherwise. Only mse_loss,
// l1_loss and huber_loss give the target a gradient.

/// How the losses of the elements or rows become the result.
enum class Reduction : std::uint8_t { mean, sum, none };

/// A loss is called like a function, `mse_loss(x, y)` or `mse_loss(x, y, options)`. It is an object
/// so that its bare name is also a function of two Vars, which is what fit() takes.
template <class Options>
class LossFunction {
 public:
  using Compute = Var (*)(const Var& input, const Var& target, const Options& options);
  constexpr explicit LossFunction(Compute compute) noexcept : compute_(compute) {}

  Var operator()(const Var& input, const Var& target, const Options& options = {}) const {
    return compute_(input, target, options);
  }
  /// A function of two Vars with these options: `cross_entropy.with({.label_smoothing = 0.1})`.
  auto with(const Options& options) const {
    return [compute = compute_, options](const Var& input, const Var& target) {
      return compute(input, target, options);
    };
  }

 private:
  Compute compute_;
};

/// For the losses that have no other setting.
struct LossOptions {
  Reduction reduction = Reduction::mean;
};
/// Of the squared and of the absolute differences. PyTorch: F.*
extern const LossFunction<LossOptions> mse_loss;
extern const LossFunction<LossOptions> l1_loss;

/// For huber_loss.
struct HuberOptions {
  double delta = 1;
  Reduction reduction = Reduction::mean;
};
/// Half the squared difference up to `delta`, and linear beyond. PyTorch: F.*
extern const LossFunction<HuberOptions> huber_loss;

/// For binary_cross_entropy.
struct BceOptions {
  Tensor weight = {};  ///< of each loss; it broadcasts to the input
  Reduction reduction = Reduction::mean;
};
/// Of probabilities: an input outside 0 to 1 is an error. Logarithms are held at -100 or above.
/// PyTorch: F.*
extern const LossFunction<BceOptions> binary_cross_entropy;

/// For binary_cross_entropy_with_logits.
struct BceWithLogitsOptions {
  Tensor weight = {};  ///< of each loss; it broadcasts to the input
  Reduction reduction = Reduction::mean;
  Tensor pos_weight = {};  ///< of the positive targets, such as one for each class; likewise
};
/// Takes the sigmoid itself, and stays exact for large logits. PyTorch: F.*
extern const LossFunction<BceWithLogitsOptions> binary_cross_entropy_with_logits;

/// For cross_entropy.
struct CrossEntropyOptions {
  /// [classes]. A mean over class indices then divides by the sum of their weights.
  Tensor weight = {};
  /// Rows with this class index count for nothing.
  std::optional<std::int64_t> ignore_index = {};
  Reduction reduction = Reduction::mean;
  double label_smoothing = 0;
};
/// logits [N, classes, ...]; target is int64 class indices [N, ...], or probabilities. PyTorch: F.*
extern const LossFunction<CrossEntropyOptions> cross_entropy;

/// As for cross_entropy.
struct NllLossOptions {
  Tensor weight = {};
  std::optional<std::int64_t> ignore_index = {};
  Reduction reduction = Reduction::mean;
};
/// log-probabilities [N, classes, ...]; target is int64 class indices [N, ...]. PyTorch: F.*
extern const LossFunction<NllLossOptions> nll_loss;

}  // namespace reel
