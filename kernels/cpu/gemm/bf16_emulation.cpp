// The bf16 instructions in plain C++, with the same bits, so that tests run on any processor.
#include <bit>
#include <cmath>
#include <cstring>

#include "reel/kernels/cpu.h"
#include "reel/kernels/simd.h"

#include "cpu/gemm/bf16_instructions.h"

namespace reel::kernels::cpu {
namespace {

std::uint16_t rounded(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (std::isnan(value)) return bits >> 16 | 0x40;
  if ((bits & 0x7F800000) == 0) return bits >> 16 & 0x8000;
  return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

float first_of(Pair pair) { return std::bit_cast<float>(std::uint32_t(pair) << 16); }
float second_of(Pair pair) { return std::bit_cast<float>(std::uint32_t(pair) & 0xFFFF0000); }

void round_along(Runs from, Pair* to, std::int64_t to_stride, std::int64_t first) {
  for (std::int64_t run = 0; run < from.count; ++run) {
    auto* row = reinterpret_cast<std::byte*>(to + run * to_stride);
    for (std::int64_t k = first; k < round_up(first + from.length, 2); ++k) {
      const std::uint16_t half = k < first + from.length ? rounded(from[run][k - first]) : 0;
      std::memcpy(row + k * sizeof half, &half, sizeof half);
    }
  }
}

void round_across(Runs from, Pair* to, std::int64_t to_stride) {
  for (std::int64_t run = 0; run < from.count; run += 2, to += to_stride) {
    for (std::int64_t j = 0; j < from.length; ++j) {
      const std::uint32_t second = run + 1 < from.count ? rounded(from[run + 1][j]) : 0;
      to[j] = Pair{second << 16 | rounded(from[run][j])};
    }
  }
}

// The product of two bf16 numbers is exact in float32, so it does not matter what the compiler
// fuses. A step adds its second term first.
void multiply(const PanelGemm<Pair>& product) {
  constexpr std::int64_t widest = 64;
  vectorized([p = product, width = Panels<float>::get().width] {
    for (std::int64_t row = 0; row < p.rows; ++row) {
      for (std::int64_t first = 0; first < p.columns; first += width) {
        const std::int64_t count = std::min(width, p.columns - first);
        const Pair* b = p.b.data + first / width * p.b.panel_stride;
        float sums[widest] = {};
        for (std::int64_t k = 0; k < steps_in<Pair>(p.depth); ++k, b += p.b.row_stride) {
          const Pair a = *p.a.from(row, k).data;
          for (std::int64_t j = 0; j < count; ++j) {
            sums[j] = (sums[j] + second_of(a) * second_of(b[j])) + first_of(a) * first_of(b[j]);
          }
        }
        float* c = p.c + row * p.c_stride + first;
        for (std::int64_t j = 0; j < count; ++j) {
          c[j] = (p.accumulate ? sums[j] + c[j] : sums[j]) + (p.bias ? p.bias[first + j] : 0.0F);
        }
      }
    }
  });
}

}  // namespace

Bf16Instructions Bf16Instructions::get() {
  return is_bf16_emulated() ? Bf16Instructions{cpu::round_along, cpu::round_across, cpu::multiply}
                            : avx512();
}

}  // namespace reel::kernels::cpu
