#include "reel/core/random.h"

#include <bit>
#include <map>
#include <set>

#include "support/errors.h"

namespace reel::testing {
namespace {

using std::int64_t;
using Block = std::array<std::uint32_t, 4>;

/// Philox4x32-10, from the description by Salmon, Moraes, Dror and Shaw (2011).
Block plain_philox(Block c, std::uint32_t key0, std::uint32_t key1) {
  for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
    const std::uint64_t p0 = std::uint64_t{0xD2511F53} * c[0];
    const std::uint64_t p1 = std::uint64_t{0xCD9E8D57} * c[2];
    c = {std::uint32_t(p1 >> 32) ^ c[1] ^ key0, std::uint32_t(p1),
         std::uint32_t(p0 >> 32) ^ c[3] ^ key1, std::uint32_t(p0)};
  }
  return c;
}

template <class Key>
double chi_squared(const std::map<Key, int>& counts, double expected) {
  double total = 0;
  for (const auto& [key, count] : counts)
    total += (count - expected) * (count - expected) / expected;
  return total;
}

TEST(RandomStream, GivesPhiloxsKnownAnswer) {
  EXPECT_EQ(RandomStream(0).block(0), Block({0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
}

TEST(RandomStream, UsesEveryBitOfSeedAndCounter) {
  EXPECT_EQ(RandomStream(0x299f31d0'a4093822).block(0x85a308d3'243f6a88),
            plain_philox({0x243f6a88, 0x85a308d3, 0, 0}, 0xa4093822, 0x299f31d0));
}

TEST(RandomStream, GivesEachPathItsOwnKey) {
  const RandomStream root(7);
  const std::vector<RandomStream> streams = {root,         root / "",       root / "a",
                                             root / "ab",  root / "ba",     root / "a" / "b",
                                             root / "1",   root / "a" / "", root / 0ULL,
                                             root / 1,     root / 'a',      root / 1 / 2,
                                             root / 2 / 1, root / 1 / 'a',  RandomStream(8) / "a"};
  std::set<std::uint64_t> keys = {RandomSequence(root).bits()};
  for (const RandomStream& stream : streams) keys.insert(stream.key());
  EXPECT_EQ(keys.size(), streams.size() + 1);
  EXPECT_EQ((root / "a" / 3).key(), (RandomStream(7) / std::string("a") / 3).key());
}

TEST(RandomStream, NeighboursAreUncorrelated) {
  constexpr int draws = 10000;
  const RandomStream root(0);
  for (const RandomStream& neighbour : {RandomStream(1), root / 1, root / "a"}) {
    RandomSequence a(root);
    RandomSequence b(neighbour);
    int differing = 0;
    for (int i = 0; i < draws; ++i) differing += std::popcount(a.bits() ^ b.bits());
    EXPECT_NEAR(differing, 32 * draws, 4 * 400);  // four standard deviations
  }
}

TEST(RandomSequence, ReadsItsStreamInOrder) {
  const RandomStream stream(3);
  RandomSequence sequence(stream);
  for (int i = 0; i < 6; ++i) {
    const Block block = stream.block(i / 2);
    EXPECT_EQ(sequence.bits(), std::uint64_t{block[i % 2 * 2 + 1]} << 32 | block[i % 2 * 2]);
  }
}

TEST(RandomSequence, DrawsEvenly) {
  RandomSequence random(RandomStream(4));
  std::map<int64_t, int> small;
  std::map<int64_t, int> huge;  // a remainder would favour the first two of these thirds
  std::map<int64_t, int> tenths;
  for (int i = 0; i < 30000; ++i) {
    ++small[random.below(5)];
    ++huge[random.below(int64_t{3} << 61) >> 61];
    ++tenths[static_cast<int64_t>(random.uniform() * 10)];
  }
  // The bounds are passed by chance once in a thousand times.
  EXPECT_EQ(small.size() + huge.size() + tenths.size(), 5 + 3 + 10);
  EXPECT_LT(chi_squared(small, 6000), 18.5);
  EXPECT_LT(chi_squared(huge, 10000), 13.8);
  EXPECT_LT(chi_squared(tenths, 3000), 27.9);
  EXPECT_EQ(random.below(1), 0);
}

TEST(RandomSequence, MakesEveryPermutationEquallyOften) {
  RandomSequence random(RandomStream(5));
  std::map<std::vector<int64_t>, int> counts;
  for (int i = 0; i < 24000; ++i) ++counts[random.permutation(4)];
  EXPECT_EQ(counts.size(), 24);
  for (const auto& [order, count] : counts)
    EXPECT_THAT(order, ::testing::UnorderedElementsAre(0, 1, 2, 3));
  EXPECT_LT(chi_squared(counts, 1000), 49.7);
  EXPECT_TRUE(random.permutation(0).empty());
}

TEST(RandomSequence, RefusesEmptyRanges) {
  RandomSequence random(RandomStream(6));
  EXPECT_THAT([&] { random.below(0); }, fails_with("below", "positive"));
  EXPECT_THAT([&] { random.permutation(-1); }, fails_with("permutation", "-1"));
}

}  // namespace
}  // namespace reel::testing
