// The tensor cores behind standin/mma.h.
#include <bit>
#include <cstring>

#include "access_checker.h"
#include "diagnosis.h"
#include "sanitizers.h"
#include "simulator/standin/device.h"

namespace reel::sim {
namespace {

constexpr int lane_rows = 2;
constexpr int lane_columns = 4;

void require_whole_warp(std::uint64_t arguments) {
  const int next = (position.lane + 1) % warp_size;
  if (warp_exchange(WarpOperation::shuffle, ~0U, arguments, next) != arguments) {
    diagnose("a WMMA call needs the whole warp, with the same address and stride");
  }
}

/// A GPU's lanes access `together` lines at once, `apart` lines apart, and fill the banks with
/// them.
void begin_access(const FragmentMemory& memory, int together, int apart) {
  const std::size_t stride = memory.stride * memory.element_bytes;
  if (std::uintptr_t(memory.first) % 32 != 0) diagnose("a WMMA address is not aligned to 32 bytes");
  if (stride % 16 != 0) diagnose("a WMMA stride is not a multiple of 16 bytes");
  require_whole_warp(std::uintptr_t(memory.first) ^ std::uint64_t{stride} << 48);
  AccessChecker* checker = AccessChecker::active();
  if (checker == nullptr || position.lane != 0) return;
  checker->traffic().add_fragment(memory.lines * memory.length * memory.element_bytes, together,
                                  apart * stride);
}

std::byte* checked(const FragmentMemory& memory, int line, int place, int count, AccessKind kind) {
  const Range run(static_cast<const std::byte*>(memory.first) +
                      (line * memory.stride + place) * memory.element_bytes,
                  count * memory.element_bytes);
  AccessChecker* checker = AccessChecker::active();
  if (checker != nullptr && has_tsan_hooks()) checker->check(run, kind, nullptr);
  return run.begin;
}

/// Tensor cores ignore the low 13 bits of a float that was not rounded.
float value_of(const std::byte* element, std::size_t bytes) {
  if (bytes == 2)
    return std::bit_cast<float>(std::uint32_t{*reinterpret_cast<const std::uint16_t*>(element)}
                                << 16);
  return std::bit_cast<float>(*reinterpret_cast<const std::uint32_t*>(element) & ~0x1FFFU);
}

}  // namespace

void load_fragment(float* to, const FragmentMemory& from, bool along_k, int first, int count) {
  const std::size_t bytes = from.element_bytes;
  begin_access(from, along_k || bytes == 2 ? 8 : 4, 1);
  const int lines = along_k ? count : from.lines;
  const int length = along_k ? from.length : count;
  for (int i = 0; i < lines; ++i) {
    const std::byte* run =
        checked(from, along_k ? first + i : i, along_k ? 0 : first, length, AccessKind::read);
    for (int j = 0; j < length; ++j) {
      to[along_k ? i * length + j : j * lines + i] = value_of(run + j * bytes, bytes);
    }
  }
}

void store_fragment(const FragmentMemory& to, bool by_rows, const float* sums) {
  begin_access(to, 4, by_rows ? 1 : 2);
  for (int n = 0; n < lane_rows * lane_columns; ++n) {
    const int row = position.lane / 4 * lane_rows + n / lane_columns;
    const int column = position.lane % 4 * lane_columns + n % lane_columns;
    std::memcpy(checked(to, by_rows ? row : column, by_rows ? column : row, 1, AccessKind::write),
                sums + n, sizeof(float));
  }
}

void multiply_fragments(float* sums, const float* a, const float* b, int depth) {
  require_whole_warp(0);
  for (int k = 0; k < depth; ++k) {
    for (int n = 0; n < lane_rows * lane_columns; ++n) {
      sums[n] += a[n / lane_columns * depth + k] * b[n % lane_columns * depth + k];
    }
  }
}

}  // namespace reel::sim
