#include "reel/core/launch_log.h"

#include <algorithm>
#include <cstring>

#include "reel/core/random.h"  // its keys serve as hashes

#include "pool.h"

namespace reel {

void LaunchLog::note_tensor(const Tensor& view, std::int64_t offset,
                            const std::shared_ptr<Storage>& storage, bool is_temporary) {
  RandomStream hash = RandomStream(0) / offset;
  for (int d = 0; d < view.dim(); ++d) hash = hash / view.size(d) / view.stride(d);
  entries_.push_back({hash.key(), storage, is_temporary});

  // The block may lie where freed ones did.
  const auto address = reinterpret_cast<std::uintptr_t>(storage->data());
  blocks_.erase(blocks_.lower_bound(address), blocks_.lower_bound(address + storage->bytes()));
  blocks_[address] = storage->bytes();
}

void LaunchLog::note_launch(std::initializer_list<std::span<const std::byte>> arguments) {
  RandomStream hash(1);
  for (const std::span<const std::byte> bytes : arguments) {
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint64_t)) {
      std::uint64_t word = 0;
      std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
      hash = hash / offset_if_address(word);
    }
  }
  entries_.push_back({hash.key()});
}

std::uint64_t LaunchLog::offset_if_address(std::uint64_t word) const {
  const auto after = blocks_.upper_bound(word);
  if (after == blocks_.begin()) return word;
  const auto [address, size] = *std::prev(after);
  return word - address < size ? word - address : word;
}

bool LaunchLog::repeats(const LaunchLog& earlier) const {
  auto rest = earlier.entries_.begin();
  for (const Entry& entry : entries_) {
    rest = std::find_if(rest, earlier.entries_.end(), [&](const Entry& other) {
      const bool is_same_storage =
          !entry.storage.owner_before(other.storage) && !other.storage.owner_before(entry.storage);
      return entry.hash == other.hash && (entry.is_temporary || is_same_storage);
    });
    if (rest == earlier.entries_.end()) return false;
    ++rest;
  }
  return true;
}

}  // namespace reel
