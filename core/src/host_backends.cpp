#include <cstdlib>
#include <cstring>

#include "reel/core/fail.h"
#include "reel/core/host_memory.h"

#include "backends.h"

namespace reel {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : threads_(threads) {}

  std::string description() const override {
    return fmt::format("{} thread{}", threads_, threads_ == 1 ? "" : "s");
  }

  void* allocate(std::int64_t bytes) override {
    void* block = nullptr;
    return posix_memalign(&block, 64, bytes) == 0 ? block : nullptr;
  }
  void release(void* block) noexcept override { std::free(block); }
  std::int64_t free_bytes() const override { return free_host_memory(); }

  void upload(void* to, const void* host, std::int64_t bytes) override {
    std::memcpy(to, host, bytes);
  }
  void download(void* host, const void* from, std::int64_t bytes) override {
    std::memcpy(host, from, bytes);
  }

 private:
  int threads_;
};

class DryRunBackend final : public Backend {
 public:
  std::string description() const override { return "shapes only"; }

  void* allocate(std::int64_t) override { return this; }  // any address will do: none is followed
  void release(void*) noexcept override {}

  void upload(void*, const void*, std::int64_t) override {}
  void download(void*, const void*, std::int64_t) override {
    fail("a tensor on a dry-run device has a shape but no values to read");
  }
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(int threads) {
  return std::make_unique<CpuBackend>(threads);
}

std::unique_ptr<Backend> make_dry_run_backend() { return std::make_unique<DryRunBackend>(); }

}  // namespace reel
