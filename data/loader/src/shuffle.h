#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "reel/core/random.h"

namespace reel {

/// A random order of the numbers below `count`, in memory that does not grow with them. A short
/// one is a table. A long one is a cipher: a Feistel network over as many bits as the numbers
/// have, applied again until the result is one of them.
class Shuffle {
 public:
  Shuffle(std::int64_t count, RandomStream stream);

  std::int64_t operator[](std::int64_t place) const {
    return table_.empty() ? encipher(place) : table_[place];
  }

 private:
  std::int64_t encipher(std::uint64_t number) const;

  std::uint64_t count_;
  std::vector<std::int64_t> table_;
  std::array<std::uint64_t, 6> round_keys_{};
};

}  // namespace reel
