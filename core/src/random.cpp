#include "reel/core/random.h"

#include <bit>
#include <numeric>
#include <utility>

#include "reel/core/fail.h"
#include "reel/core/philox.h"

namespace reel {
namespace {

std::uint64_t join(std::uint32_t low, std::uint32_t high) {
  return std::uint64_t{high} << 32 | low;
}

std::uint64_t derive(std::uint64_t key, std::uint64_t value, PhiloxDomain domain) {
  const auto words = philox(key, value, domain);
  return join(words[0], words[1]);
}

}  // namespace

RandomStream RandomStream::operator/(std::string_view purpose) const {
  std::uint64_t key = derive(key_, purpose.size(), PhiloxDomain::named_child);
  for (const unsigned char letter : purpose) key = derive(key, letter, PhiloxDomain::named_child);
  return RandomStream(key);
}

RandomStream RandomStream::operator/(std::uint64_t number) const {
  return RandomStream(derive(key_, number, PhiloxDomain::numbered_child));
}

std::array<std::uint32_t, 4> RandomStream::block(std::uint64_t counter) const {
  const auto words = philox(key_, counter);
  return {words[0], words[1], words[2], words[3]};
}

std::uint64_t RandomSequence::bits() {
  const std::uint64_t half = drawn_ % 2;
  if (half == 0) block_ = stream_.block(drawn_ / 2);
  ++drawn_;
  return join(block_[2 * half], block_[2 * half + 1]);
}

std::int64_t RandomSequence::below(std::int64_t bound) {
  if (bound <= 0) fail("RandomSequence::below: the bound must be positive, got {}", bound);
  const std::uint64_t mask = std::bit_ceil(static_cast<std::uint64_t>(bound)) - 1;
  for (;;) {
    const auto draw = static_cast<std::int64_t>(bits() & mask);
    if (draw < bound) return draw;
  }
}

double RandomSequence::uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

std::vector<std::int64_t> RandomSequence::permutation(std::int64_t count) {
  if (count < 0) fail("RandomSequence::permutation: the count is negative: {}", count);
  std::vector<std::int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t last = count - 1; last > 0; --last) {
    std::swap(order[last], order[below(last + 1)]);
  }
  return order;
}

}  // namespace reel
