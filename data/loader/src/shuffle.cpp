#include "shuffle.h"

#include <bit>

namespace reel {
namespace {

// A Feistel network mixes poorly over few bits.
constexpr std::int64_t longest_table = 1 << 16;

// The top `bits` of a hash.
std::uint64_t scramble(std::uint64_t value, std::uint64_t key, int bits) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  const std::uint64_t product = (value ^ key) * golden_ratio;
  return ((product ^ (product >> 32)) * golden_ratio) >> (64 - bits);
}

}  // namespace

Shuffle::Shuffle(std::int64_t count, RandomStream stream) : count_(count) {
  RandomSequence random(stream);
  if (count <= longest_table) {
    table_ = random.permutation(count);
  } else {
    for (std::uint64_t& key : round_keys_) key = random.bits();
  }
}

std::int64_t Shuffle::encipher(std::uint64_t number) const {
  const auto bits = static_cast<int>(std::bit_width(count_ - 1));
  const int low_bits = bits / 2;
  do {
    std::uint64_t high = number >> low_bits;
    std::uint64_t low = number - (high << low_bits);
    for (std::size_t round = 0; round < round_keys_.size(); round += 2) {
      high ^= scramble(low, round_keys_[round], bits - low_bits);
      low ^= scramble(high, round_keys_[round + 1], low_bits);
    }
    number = high << low_bits | low;
  } while (number >= count_);
  return static_cast<std::int64_t>(number);
}

}  // namespace reel
