#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace reel::kernels::cpu {

/// Saturated sigmoids make denormals, and some processors take a hundred cycles for each.
class FlushDenormals {
 public:
  FlushDenormals() { set_float_mode(before_ | flush_bits); }
  ~FlushDenormals() { set_float_mode(before_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
#ifdef __x86_64__
  static constexpr std::uint64_t flush_bits = 0x8040;  // MXCSR: flush results and inputs
  static std::uint64_t float_mode() { return _mm_getcsr(); }
  static void set_float_mode(std::uint64_t mode) { _mm_setcsr(mode); }
#else
  static constexpr std::uint64_t flush_bits = 1 << 24;  // AArch64's FPCR: FZ
  static std::uint64_t float_mode() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

  std::uint64_t before_ = float_mode();
};

}  // namespace reel::kernels::cpu
