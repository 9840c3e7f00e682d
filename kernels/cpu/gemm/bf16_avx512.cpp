#include "cpu/gemm/bf16_instructions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm/bf16_avx512.cpp"
#include <hwy/foreach_target.h>

#include "cpu/gemm/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reel::kernels::cpu::HWY_NAMESPACE {
namespace {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3

using Floats = hn::Vec<hn::ScalableTag<float>>;
constexpr hn::ScalableTag<float> floats;
constexpr hn::ScalableTag<std::uint16_t> halves;
constexpr std::int64_t count = lanes<float>;

// The numbers of `low`, and then those of `high`.
HWY_INLINE auto rounded(Floats low, Floats high) {
  hn::Vec<decltype(halves)> result;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(result.raw) : "v"(low.raw), "v"(high.raw));
  return result;
}

void round_along(Runs from, Pair* to, std::int64_t to_stride, std::int64_t first) {
  const std::int64_t whole = from.length / (2 * count) * 2 * count, rest = from.length - whole;
  const auto low = hn::FirstN(floats, rest);
  const auto high = hn::FirstN(floats, std::max<std::int64_t>(rest - count, 0));
  const auto stored = hn::FirstN(halves, rest + (first + from.length) % 2);
  const bool has_rest = !hn::AllFalse(halves, stored);
  for (std::int64_t run = 0; run < from.count; ++run) {
    const float* in = from[run];
    auto* out = reinterpret_cast<std::uint16_t*>(to + run * to_stride) + first;
    for (std::int64_t k = 0; k < whole; k += 2 * count) {
      hn::StoreU(rounded(hn::LoadU(floats, in + k), hn::LoadU(floats, in + k + count)), halves,
                 out + k);
    }
    if (!has_rest) continue;
    hn::BlendedStore(rounded(hn::MaskedLoad(low, floats, in + whole),
                             hn::MaskedLoad(high, floats, in + whole + count)),
                     stored, halves, out + whole);
  }
}

void round_across(Runs from, Pair* to, std::int64_t to_stride) {
  const auto place = hn::Iota(halves, 0);
  const auto order = hn::ShiftRight<1>(place) + hn::ShiftLeft<4>(place & hn::Set(halves, 1));
  const auto paired = [order](Floats first, Floats second) HWY_ATTR {
    return Floats{
        _mm512_castsi512_ps(_mm512_permutexvar_epi16(order.raw, rounded(first, second).raw))};
  };
  for (std::int64_t run = 0; run < from.count; run += 2, to += to_stride) {
    const bool is_alone = run + 1 == from.count;
    const float *first = from[run], *second = from[is_alone ? run : run + 1];
    auto* out = reinterpret_cast<float*>(to);
    std::int64_t j = 0;
    for (; j + count <= from.length && !is_alone; j += count) {
      hn::StoreU(paired(hn::LoadU(floats, first + j), hn::LoadU(floats, second + j)), floats,
                 out + j);
    }
    for (; j < from.length; j += count) {
      const std::int64_t rest = std::min(count, from.length - j);
      store_first(paired(load_first(first + j, rest), load_first(second + j, is_alone ? 0 : rest)),
                  out + j, rest);
    }
  }
}

Bf16Instructions bf16_instructions() { return {round_along, round_across, multiply}; }

#else

Bf16Instructions bf16_instructions() { return {}; }

#endif

}  // namespace
}  // namespace reel::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reel::kernels::cpu {

HWY_EXPORT(bf16_instructions);

Bf16Instructions Bf16Instructions::avx512() { return HWY_DYNAMIC_DISPATCH(bf16_instructions)(); }

}  // namespace reel::kernels::cpu
#endif
