#pragma once

#include <string>
#include <utility>

#include <cuda_runtime_api.h>
#include <fmt/format.h>

namespace reel::sim {

/// Thrown where the real runtime returns an error; the entry point turns it into that code.
struct Refusal {
  cudaError_t code;
};

/// Names the kernel that runs on this host thread while it lives, for diagnoses.
class KernelScope {
 public:
  explicit KernelScope(const std::string& name);
  ~KernelScope();
  KernelScope(const KernelScope&) = delete;
  KernelScope& operator=(const KernelScope&) = delete;
};

/// Prints the message, the running CUDA thread and the source of `instruction`, if any. Aborts.
[[noreturn]] void report_and_abort(const std::string& message, const void* instruction = nullptr);

/// For a mistake that a GPU might let pass, or punish much later.
template <class... Values>
[[noreturn]] void diagnose(fmt::format_string<Values...> format, Values&&... values) {
  report_and_abort(fmt::format(format, std::forward<Values>(values)...));
}

}  // namespace reel::sim
