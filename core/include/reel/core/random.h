#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace reel {

/// Counter-based random numbers (Philox). A stream is an immutable key, derived from a seed and
/// a path of purposes, so what it yields never depends on threads or on the order of other draws:
///
///     RandomStream(seed) / "shuffle" / epoch
///
/// PyTorch: torch.Generator
class RandomStream {
 public:
  explicit RandomStream(std::uint64_t seed) : key_(seed) {}

  /// An independent stream for a named or numbered purpose.
  RandomStream operator/(std::string_view purpose) const;
  RandomStream operator/(std::uint64_t number) const;

  /// The 128 bits at position `counter`.
  std::array<std::uint32_t, 4> block(std::uint64_t counter) const;

  /// The Philox key, for kernels that draw the same blocks on a device.
  std::uint64_t key() const { return key_; }

 private:
  std::uint64_t key_;
};

/// Reads a stream from its start, one number after another.
class RandomSequence {
 public:
  explicit RandomSequence(RandomStream stream) : stream_(stream) {}

  /// 64 uniform bits.
  std::uint64_t bits();
  /// Uniform in [0, bound), without bias. `bound` must be positive.
  std::int64_t below(std::int64_t bound);
  /// Uniform in [0, 1).
  double uniform();
  /// 0 to count - 1 in random order.
  std::vector<std::int64_t> permutation(std::int64_t count);

 private:
  RandomStream stream_;
  std::uint64_t drawn_ = 0;
  std::array<std::uint32_t, 4> block_{};
};

}  // namespace reel
