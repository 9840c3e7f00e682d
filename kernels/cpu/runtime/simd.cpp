#include "reel/kernels/simd.h"

#include <cstdio>
#include <cstdlib>

#include <fmt/ranges.h>

#include "reel/core/error.h"
#include "reel/core/fail.h"
#include "reel/kernels/cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/runtime/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

namespace reel::kernels::detail::HWY_NAMESPACE {
namespace {

InstructionSet this_target() {
  // NOLINTNEXTLINE(misc-redundant-expression): Highway numbers better targets lower
  if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3) return InstructionSet::avx512;
  return HWY_TARGET == HWY_AVX2 ? InstructionSet::avx2 : InstructionSet::baseline;
}

}  // namespace
}  // namespace reel::kernels::detail::HWY_NAMESPACE

#if HWY_ONCE
namespace reel::kernels {
namespace detail {

HWY_EXPORT(this_target);

InstructionSet instruction_set() { return HWY_DYNAMIC_DISPATCH(this_target)(); }

}  // namespace detail

namespace {

// Asked once, before use_simd_target() can narrow Highway's answer.
const std::vector<std::int64_t>& supported() {
  static const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

bool emulates_bf16 = false;

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const std::int64_t target : supported()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void use_simd_target(std::string_view name) {
  for (const std::int64_t target : supported()) {
    if (name != hwy::TargetName(target)) continue;
    hwy::SetSupportedTargetsForTest(target);
    return;
  }
  fail("the SIMD target '{}' is not available; this processor has {}", name,
       fmt::join(simd_targets(), ", "));
}

bool gains_from_bf16() {
#ifdef __x86_64__
  // Intel's processors have the instruction too, but at half the rate of float32.
  static const bool is_fast = __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
  if (is_fast && detail::instruction_set() == detail::InstructionSet::avx512) return true;
#endif
  return emulates_bf16;
}

void emulate_bf16(bool emulate) { emulates_bf16 = emulate; }

bool is_bf16_emulated() { return emulates_bf16; }

namespace {

// Before main(), since the target must not change between a dry run and the real one.
[[gnu::constructor]] void follow_environment() {
  const char* emulate = std::getenv("REEL_EMULATE_BF16");
  emulate_bf16(emulate != nullptr && std::string_view(emulate) == "1");
  const char* name = std::getenv("REEL_SIMD");
  try {
    if (name != nullptr && *name != '\0') use_simd_target(name);
  } catch (const Error& error) {
    std::fprintf(stderr, "reel: REEL_SIMD is ignored: %s\n", error.what());
  }
}

}  // namespace

}  // namespace reel::kernels
#endif
