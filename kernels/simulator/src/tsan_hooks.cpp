// The functions that -fsanitize=thread makes a compiler call. Host code in a .cu file calls them
// too; it is not checked.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "access_checker.h"

namespace {

using reel::sim::AccessChecker;
using reel::sim::AccessKind;

/// Inlined, so that the return address is the hook's: just after the instrumented call.
[[gnu::always_inline]] inline void check(const void* address, std::size_t size, AccessKind kind) {
  AccessChecker* checker = AccessChecker::active();
  if (!checker || size == 0) return;
  checker->check({address, size}, kind, static_cast<const char*>(__builtin_return_address(0)) - 1);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the compilers' names
// NOLINTBEGIN(bugprone-macro-parentheses, readability-non-const-parameter): types; built-ins write

#define REEL_ACCESS_HOOKS(size)                                                               \
  void __tsan_read##size(void* address) { check(address, size, AccessKind::read); }           \
  void __tsan_write##size(void* address) { check(address, size, AccessKind::write); }         \
  void __tsan_unaligned_read##size(void* address) { check(address, size, AccessKind::read); } \
  void __tsan_unaligned_write##size(void* address) { check(address, size, AccessKind::write); }

#define REEL_UPDATE_HOOK(bits, Word, name, builtin)                   \
  Word __tsan_atomic##bits##_##name(Word* address, Word value, int) { \
    check(address, sizeof(Word), AccessKind::atomic);                 \
    return builtin(address, value, __ATOMIC_SEQ_CST);                 \
  }

#define REEL_ATOMIC_HOOKS(bits, Word)                                                              \
  REEL_UPDATE_HOOK(bits, Word, exchange, __atomic_exchange_n)                                      \
  REEL_UPDATE_HOOK(bits, Word, fetch_add, __atomic_fetch_add)                                      \
  REEL_UPDATE_HOOK(bits, Word, fetch_sub, __atomic_fetch_sub)                                      \
  REEL_UPDATE_HOOK(bits, Word, fetch_or, __atomic_fetch_or)                                        \
  Word __tsan_atomic##bits##_load(Word* address, int) {                                            \
    check(address, sizeof(Word), AccessKind::atomic);                                              \
    return __atomic_load_n(address, __ATOMIC_SEQ_CST);                                             \
  }                                                                                                \
  void __tsan_atomic##bits##_store(Word* address, Word value, int) {                               \
    check(address, sizeof(Word), AccessKind::atomic);                                              \
    __atomic_store_n(address, value, __ATOMIC_SEQ_CST);                                            \
  }                                                                                                \
  Word __tsan_atomic##bits##_compare_exchange_val(Word* address, Word old, Word value, int, int) { \
    check(address, sizeof(Word), AccessKind::atomic);                                              \
    return __sync_val_compare_and_swap(address, old, value);                                       \
  }                                                                                                \
  bool __tsan_atomic##bits##_compare_exchange_strong(Word* address, Word* old, Word value, int,    \
                                                     int) {                                        \
    check(address, sizeof(Word), AccessKind::atomic);                                              \
    return __atomic_compare_exchange_n(address, old, value, false, __ATOMIC_SEQ_CST,               \
                                       __ATOMIC_SEQ_CST);                                          \
  }                                                                                                \
  [[gnu::alias("__tsan_atomic" #bits "_compare_exchange_strong")]] bool                            \
      __tsan_atomic##bits##_compare_exchange_weak(Word*, Word*, Word, int, int);

extern "C" {

REEL_ACCESS_HOOKS(1)
REEL_ACCESS_HOOKS(2)
REEL_ACCESS_HOOKS(4)
REEL_ACCESS_HOOKS(8)
REEL_ACCESS_HOOKS(16)
REEL_ATOMIC_HOOKS(8, std::uint8_t)
REEL_ATOMIC_HOOKS(32, std::uint32_t)
REEL_ATOMIC_HOOKS(64, std::uint64_t)

void __tsan_read_range(void* address, std::size_t size) { check(address, size, AccessKind::read); }
void __tsan_write_range(void* address, std::size_t size) {
  check(address, size, AccessKind::write);
}

void* __tsan_memmove(void* to, const void* from, std::size_t size) {
  check(from, size, AccessKind::read);
  check(to, size, AccessKind::write);
  return std::memmove(to, from, size);
}
[[gnu::alias("__tsan_memmove")]] void* __tsan_memcpy(void*, const void*, std::size_t);
void* __tsan_memset(void* to, int value, std::size_t size) {
  check(to, size, AccessKind::write);
  return std::memset(to, value, size);
}

void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void**) {}
void __tsan_vptr_update(void**, void*) {}

}  // extern "C"

// NOLINTEND(bugprone-macro-parentheses, readability-non-const-parameter)
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
