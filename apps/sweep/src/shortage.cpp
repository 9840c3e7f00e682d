#include "shortage.h"

#include <algorithm>
#include <array>
#include <utility>

namespace reel::sweeps {
namespace {

// As the C library, its loader, the shells and OpenMP word them.
constexpr std::pair<std::string_view, std::string_view> shortages[] = {
    {"No space left on device", "the disk full"},
    {"Disk quota exceeded", "the disk full"},
    {"Too many open files", "no file descriptor left (see ulimit -n)"},
    {"shared object file: Error 24", "no file descriptor left (see ulimit -n)"},
    {"Resource temporarily unavailable", "no process or thread left (see ulimit -u and -v)"},
    {"Cannot fork", "no process or thread left (see ulimit -u and -v)"},
    {"can't start new thread", "no process or thread left (see ulimit -u and -v)"},
    {"failed to map segment", "too little memory to start (see ulimit -v)"},
    {"cannot map zero-fill pages", "too little memory to start (see ulimit -v)"},
};

// Not a --memory-limit that a dry run finds too small, which is part of the command.
constexpr std::array signs_of_no_memory{
    "out of memory", "Out of memory",     "Cannot allocate memory", "bad_alloc",
    "MemoryError",   "there is room for", "of memory is left"};

}  // namespace

std::string_view shortage_in(std::string_view reason) {
  for (const auto& [sign, shortage] : shortages) {
    if (reason.find(sign) != std::string_view::npos) return shortage;
  }
  return {};
}

bool ran_out_of_memory(std::string_view reason) {
  return std::ranges::any_of(signs_of_no_memory, [&](const char* sign) {
    return reason.find(sign) != std::string_view::npos;
  });
}

}  // namespace reel::sweeps
