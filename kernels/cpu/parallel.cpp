#include "cpu/parallel.h"

#include <array>
#include <atomic>

#include <omp.h>

#include "reel/kernels/errand.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace reel::kernels::cpu {
namespace {

#ifdef __x86_64__
constexpr std::uint64_t flush_bits = 0x8040;  // MXCSR: flush results and inputs
std::uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(std::uint64_t mode) { _mm_setcsr(mode); }
#else
constexpr std::uint64_t flush_bits = 1 << 24;  // AArch64's FPCR: FZ
std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

// Saturated sigmoids make denormals, and some processors take a hundred cycles for each.
class FlushDenormals {
 public:
  FlushDenormals() { set_float_mode(before_ | flush_bits); }
  ~FlushDenormals() { set_float_mode(before_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  std::uint64_t before_ = float_mode();
};

// Each thread starts on its own stretch of the tasks, and helps with the others' when that is done.
// So kernel after kernel, a core finds the same rows of a batch in its own caches.
struct alignas(64) Share {
  std::atomic<std::int64_t> next;
  std::int64_t end;

  std::int64_t take() {
    const std::int64_t seen = next.load(std::memory_order_relaxed);
    return seen < end ? next.fetch_add(1, std::memory_order_relaxed) : seen;
  }
};
constexpr int most_shares = 64;

}  // namespace

void parallel_for(int threads, std::int64_t tasks, FunctionRef<void(std::int64_t, int)> body) {
  Errand* const errand = Errand::current();
  if (threads == 1 || tasks <= 1) {
    const FlushDenormals flush;
    for (std::int64_t task = 0; task < tasks; ++task) {
      body(task, 0);
      if (errand != nullptr) errand->run();
    }
    return;
  }
  std::array<Share, most_shares> shares;
  const int count = static_cast<int>(workers_for(std::min(threads, most_shares), tasks));
  for (int i = 0; i < count; ++i) {
    shares[i].next.store(ceil_div(tasks * i, count), std::memory_order_relaxed);
    shares[i].end = ceil_div(tasks * (i + 1), count);
  }
  // The team keeps its size even when tasks are few: libgomp ends the threads that a region omits.
#pragma omp parallel num_threads(threads)
  if (const int worker = omp_get_thread_num(); worker < tasks) {
    const FlushDenormals flush;
    for (int i = 0; i < count; ++i) {
      Share& share = shares[(worker + i) % count];
      for (std::int64_t task = share.take(); task < share.end; task = share.take()) {
        body(task, worker);
        if (errand != nullptr && worker == 0) errand->run();
      }
    }
  }
}

}  // namespace reel::kernels::cpu
