#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "range.h"

namespace reel::sim {

/// What the stand-in header has tagged, read from the running program's own symbol table.
class Symbols {
 public:
  Symbols();

  const std::map<const void*, std::string>& kernels() const { return kernels_; }
  std::string kernel_name(const void* kernel) const;
  const std::vector<Range>& shared_variables() const { return shared_variables_; }

 private:
  std::map<const void*, std::string> kernels_;
  std::vector<Range> shared_variables_;
};

/// The program's code, constants and initialised variables.
Range program_image();

/// An address of the running program as its file has it, before relocation.
std::uintptr_t address_in_file(const void* address);

}  // namespace reel::sim
