// One build of the simulator serves every mode: these functions are null where they are not linked.
#pragma once

#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the compilers' names
extern "C" {
[[gnu::weak]] void __asan_poison_memory_region(const volatile void* begin, std::size_t size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* begin, std::size_t size);
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom,
                                                  std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom,
                                                   std::size_t* old_size);
[[gnu::weak]] void __tsan_init();
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace reel::sim {

inline bool has_asan() { return __asan_poison_memory_region != nullptr; }
inline bool has_tsan_hooks() { return __tsan_init != nullptr; }

}  // namespace reel::sim
