#include "reel/io/digest.h"

#include <algorithm>
#include <vector>

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "reel/io/input_file.h"

namespace reel {

std::string digest_of_bytes(std::string_view bytes) {
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

std::string digest_of_file(const std::filesystem::path& path, std::int64_t most_bytes) {
  InputFile file(path);
  const std::int64_t size = file.size();
  XXH3_state_t state;
  XXH3_64bits_reset(&state);
  std::vector<std::byte> block;
  for (std::int64_t left = std::min(size, most_bytes); left > 0; left -= std::ssize(block)) {
    block.resize(std::min<std::int64_t>(left, 1 << 18));
    file.read(block);
    XXH3_64bits_update(&state, block.data(), block.size());
  }
  if (size > most_bytes) XXH3_64bits_update(&state, &size, sizeof size);
  return fmt::format("{:016x}", XXH3_64bits_digest(&state));
}

}  // namespace reel
