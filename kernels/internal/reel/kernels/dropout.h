#pragma once

#include <cstdint>

#include "reel/core/integers.h"
#include "reel/core/philox.h"
#include "reel/kernels/launch.h"

namespace reel::kernels {

/// key = (the stream / step).key(), and then `step` goes up by one.
struct NextKey {
  Tensor key;   // one int64
  Tensor step;  // one int64, or undefined for 0
  std::uint64_t stream;
};
void run(const Cpu&, const NextKey&);
void run(const Cuda&, const NextKey&);

REEL_HOST_DEVICE inline std::uint64_t key_of_step(std::uint64_t stream, std::int64_t step) {
  const auto words = philox(stream, step, PhiloxDomain::numbered_child);
  return std::uint64_t{words[1]} << 32 | words[0];
}

/// Which random word each element gets. A Philox block's four words go to the same place in four
/// neighbouring rows of the whole batch, so none is wasted however a row lies in memory.
struct DropoutMask {
  static constexpr int group_rows = 4;

  std::int64_t first_row, rows;
  /// A row is [channels, pixels] in shape and [pixels, channels] in memory.
  std::int64_t channels, pixels;
  std::uint32_t threshold;  // an element is dropped if its word is below this
  double scale;             // of the others

  REEL_HOST_DEVICE std::int64_t row_size() const { return channels * pixels; }
  /// The groups of rows that the tensor has a part in.
  REEL_HOST_DEVICE std::int64_t groups() const {
    return ceil_div(first_row % group_rows + rows, group_rows);
  }
  /// The tensor's row for a group's word. It may lie outside the tensor.
  REEL_HOST_DEVICE std::int64_t row(std::int64_t group, int word) const {
    return group * group_rows + word - first_row % group_rows;
  }
  REEL_HOST_DEVICE std::uint64_t counter(std::int64_t group, std::int64_t channel,
                                         std::int64_t pixel) const {
    const std::uint64_t group_in_batch = first_row / group_rows + group;
    return (group_in_batch * channels + channel) * pixels + pixel;
  }
  /// Bit `word` says whether that word's element stays.
  template <class Block>
  REEL_HOST_DEVICE std::uint32_t kept_bits(const Block& block) const {
    std::uint32_t bits = 0;
    for (int word = 0; word < group_rows; ++word)
      bits |= std::uint32_t{block[word] >= threshold} << word;
    return bits;
  }
  template <class T>
  REEL_HOST_DEVICE T factor(std::int32_t bits, int word) const {
    return T(bits >> word & 1) * T(scale);
  }
};

/// y = x * factor. It is its own gradient, which reads the mask where the forward pass left it.
/// That takes a byte for every four elements; on a CPU, drawing them again would cost most of the
/// pass.
struct Dropout {
  Tensor y, x;  // dense, as the mask says
  Tensor kept;  // uint8 [groups, row_size]: the kept_bits, in the rows' memory order
  Tensor key;   // to draw `kept` from; undefined to read it
  DropoutMask mask;
};
void run(const Cpu&, const Dropout&);
void run(const Cuda&, const Dropout&);

}  // namespace reel::kernels
