#include "diagnosis.h"

#include <cstdio>
#include <cstdlib>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "simulator/standin/device.h"
#include "symbols.h"

namespace reel::sim {
namespace {

thread_local const std::string* running_kernel = nullptr;

void print_source_lines(const void* instruction) {
  auto [file, address] = address_in_file(instruction);
  std::string words[] = {"addr2line", "-pise", std::move(file), fmt::format("{:#x}", address)};
  char* arguments[] = {words[0].data(), words[1].data(), words[2].data(), words[3].data(), nullptr};
  dup2(STDERR_FILENO, STDOUT_FILENO);  // the program ends next
  pid_t child = 0;
  if (posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments, environ) == 0) {
    waitpid(child, nullptr, 0);
  }
}

}  // namespace

KernelScope::KernelScope(const std::string& name) { running_kernel = &name; }
KernelScope::~KernelScope() { running_kernel = nullptr; }

void report_and_abort(const std::string& message, const void* instruction) {
  fmt::print(stderr, "CUDA simulator: {}\n", message);
  if (running_kernel) {
    const uint3 block = position.block;
    const uint3 thread = position.thread;
    fmt::print(stderr, "in {}, block ({}, {}, {}), thread ({}, {}, {})\n", *running_kernel, block.x,
               block.y, block.z, thread.x, thread.y, thread.z);
  }
  if (instruction) print_source_lines(instruction);
  std::abort();
}

}  // namespace reel::sim
