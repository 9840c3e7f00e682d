#include "diagnosis.h"

#include <cstdio>
#include <cstdlib>

#include <unistd.h>

#include "simulator/standin/device.h"
#include "symbols.h"

namespace reel::sim {
namespace {

thread_local const std::string* running_kernel = nullptr;

void print_source_lines(const void* instruction) {
  const std::string command = fmt::format("addr2line -pis -e /proc/{}/exe {:#x} >&2", getpid(),
                                          address_in_file(instruction));
  // NOLINTNEXTLINE(bugprone-command-processor): the command holds only numbers
  if (std::system(command.c_str()) != 0) fmt::print(stderr, "(no source line)\n");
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
