// Which samples a model has seen, so that no later run tests it on them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reel {

/// XXH3, by which a sample is known.
std::uint64_t hash_of(std::span<const std::byte> bytes);
/// For each key, the place of the first that equals it.
std::vector<std::int64_t> first_places(std::span<const std::uint64_t> keys);

/// Each spoils a sample for more than the one before.
enum class Use : std::uint8_t { none, validation, training };

/// Where Preprocessing keeps the record.
inline constexpr const char* seen_key = "seen";

/// What the record says of the samples with these hashes; an empty one knows none. It never misses
/// a use. It is exact for the samples that it was made from, and mistakes 2% of others for used.
std::vector<Use> uses_in(std::string_view record, std::span<const std::uint64_t> hashes);

/// The record with these uses too. It grows by about a byte for each sample that is new to it.
std::string with_uses(std::string_view record, std::span<const std::uint64_t> hashes,
                      std::span<const Use> uses);

}  // namespace reel
