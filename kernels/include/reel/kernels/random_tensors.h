// Random tensors, made on their device. Each is a function of its stream and arguments, so a new
// draw needs a new stream: `stream / "noise" / step`. All but normal() give the same bits on every
// device.
#pragma once

#include <cstdint>

#include "reel/core/random.h"
#include "reel/core/tensor.h"

namespace reel {

/// From `low` up to, but without, `high`. PyTorch: Tensor.uniform_
Tensor uniform(const Shape& shape, double low, double high, RandomStream stream,
               TensorOptions options = {});
/// Gaussian numbers. PyTorch: torch.normal
Tensor normal(const Shape& shape, double mean, double deviation, RandomStream stream,
              TensorOptions options = {});

/// One with the given probability, else zero; in any dtype. PyTorch: torch.*
Tensor bernoulli(const Shape& shape, double probability, RandomStream stream,
                 TensorOptions options = {});
/// In the shape, dtype and device of `probabilities`.
Tensor bernoulli(const Tensor& probabilities, RandomStream stream);

// These give int64.

/// From `low` to `high` - 1, each exactly as likely. PyTorch: torch.*
Tensor randint(const Shape& shape, std::int64_t low, std::int64_t high, RandomStream stream,
               Device device = {});

/// For weights [..., classes], one class for each row: [...]. Weights need not sum to one, and a
/// class of weight zero is never drawn. PyTorch: torch.multinomial, with replacement
Tensor categorical(const Tensor& weights, RandomStream stream);
/// [..., samples], with replacement.
Tensor categorical(const Tensor& weights, std::int64_t samples, RandomStream stream);

/// 0 to count - 1 in random order. A keyed bijection, so it needs no sort and no scratch memory.
/// PyTorch: torch.*
Tensor randperm(std::int64_t count, RandomStream stream, Device device = {});

}  // namespace reel
