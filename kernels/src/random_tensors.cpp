#include "reel/kernels/random_tensors.h"

#include <cmath>
#include <limits>

#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/core/visit_dtype.h"
#include "reel/kernels/random.h"
#include "reel/kernels/tensors.h"

namespace reel {
namespace {

void check_floating(std::string_view op, DType dtype) {
  if (!is_floating(dtype)) fail("{}: expected float32 or float64, got {}", op, to_string(dtype));
}

void check_floating(std::string_view op, std::string_view name, const Tensor& tensor) {
  if (!tensor.defined()) fail("{}: the {} are undefined", op, name);
  check_floating(op, tensor.dtype());
}

bool is_finite_in(DType dtype, double value) {
  return visit_floating(
      dtype, [&]<class T>(T) { return std::abs(value) <= std::numeric_limits<T>::max(); });
}

Tensor draw(const Shape& shape, kernels::Distribution distribution, TensorOptions options) {
  Tensor out = Tensor::empty(shape, options);
  kernels::launch(out.device(), kernels::RandomFill{out, distribution});
  return out;
}

}  // namespace

Tensor uniform(const Shape& shape, double low, double high, RandomStream stream,
               TensorOptions options) {
  check_floating("uniform", options.dtype);
  const auto fits = [&](double value) { return is_finite_in(options.dtype, value); };
  if (!fits(low) || !fits(high) || !fits(high - low) || low > high) {
    fail("uniform: expected low <= high, in a range that {} can hold; got {} and {}",
         to_string(options.dtype), low, high);
  }
  const double most = visit_floating(
      options.dtype, [&]<class T>(T) -> double { return std::nextafter(T(high), T(low)); });
  return draw(
      shape,
      {.key = stream.key(), .normal = false, .offset = low, .scale = high - low, .most = most},
      options);
}

Tensor normal(const Shape& shape, double mean, double deviation, RandomStream stream,
              TensorOptions options) {
  check_floating("normal", options.dtype);
  if (!is_finite_in(options.dtype, mean) || !is_finite_in(options.dtype, deviation) ||
      deviation < 0) {
    fail("normal: expected a finite mean and a finite deviation from 0 up, got {} and {}", mean,
         deviation);
  }
  return draw(shape, {.key = stream.key(), .normal = true, .offset = mean, .scale = deviation},
              options);
}

Tensor bernoulli(const Shape& shape, double probability, RandomStream stream,
                 TensorOptions options) {
  if (std::isnan(probability) || probability < 0 || probability > 1) {
    fail("bernoulli: expected a probability from 0 to 1, got {}", probability);
  }
  const Tensor out = Tensor::empty(shape, {DType::boolean, options.device});
  kernels::launch(out.device(),
                  kernels::Bernoulli{.out = out, .key = stream.key(), .probability = probability});
  return cast(out, options.dtype);
}

Tensor bernoulli(const Tensor& probabilities, RandomStream stream) {
  check_floating("bernoulli", "probabilities", probabilities);
  Tensor out = Tensor::empty(probabilities.shape(), probabilities.options());
  kernels::launch(out.device(),
                  kernels::Bernoulli{
                      .out = out, .key = stream.key(), .probabilities = contiguous(probabilities)});
  return out;
}

Tensor randint(const Shape& shape, std::int64_t low, std::int64_t high, RandomStream stream,
               Device device) {
  if (low >= high) fail("randint: expected low < high, got {} and {}", low, high);
  Tensor out = Tensor::empty(shape, {DType::int64, device});
  kernels::launch(device, kernels::RandomIntegers{out, stream.key(), low, high});
  return out;
}

Tensor categorical(const Tensor& weights, RandomStream stream) {
  return categorical(weights, 1, stream).select(-1, 0);
}

Tensor categorical(const Tensor& weights, std::int64_t samples, RandomStream stream) {
  check_floating("categorical", "weights", weights);
  if (weights.dim() == 0 || weights.size(-1) == 0) {
    fail("categorical: expected weights [..., classes] with at least one class, got {}",
         to_string(weights.shape()));
  }
  if (samples < 0) fail("categorical: the number of samples is negative: {}", samples);
  const std::int64_t classes = weights.size(-1);
  const std::int64_t rows = weights.numel() / classes;
  const std::int64_t chunks = ceil_div(classes, kernels::Categorical::chunk);
  Shape shape = weights.shape();
  shape[shape.size() - 1] = samples;

  const Device device = weights.device();
  Tensor out = Tensor::empty(shape, {DType::int64, device});
  kernels::launch(device, kernels::Categorical{
                              .out = out.view({rows, samples}),
                              .key = stream.key(),
                              .weights = contiguous(weights).view({rows, classes}),
                              .totals = Tensor::empty({rows, chunks}, {DType::float64, device})});
  return out;
}

Tensor randperm(std::int64_t count, RandomStream stream, Device device) {
  if (count < 0) fail("randperm: the count is negative: {}", count);
  Tensor out = Tensor::empty({count}, {DType::int64, device});
  kernels::launch(device, kernels::RandomPermutation{out, stream.key()});
  return out;
}

}  // namespace reel
