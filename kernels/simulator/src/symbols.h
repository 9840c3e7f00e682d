#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "range.h"

namespace reel::sim {

/// What the stand-in header has tagged, read from the symbol tables of the program and of the
/// libraries that it has loaded.
class Symbols {
 public:
  Symbols() { update(); }
  /// Takes in the libraries that have been loaded since, such as plugins.
  void update();

  const std::map<const void*, std::string>& kernels() const { return kernels_; }
  std::string kernel_name(const void* kernel) const;
  const std::vector<Range>& shared_variables() const { return shared_variables_; }
  /// Without those that are declared in other kernels.
  std::vector<Range> shared_variables_of(const std::string& kernel) const;
  /// Whether the bytes are code, constants or initialised variables.
  bool is_in_image(Range bytes) const;

 private:
  void read(const std::string& file, std::uintptr_t offset);

  std::set<std::string> files_;
  std::map<const void*, std::string> kernels_;
  std::vector<Range> shared_variables_, images_;
  std::multimap<std::string, Range> by_kernel_;  // under "", those of device functions
};

/// An address as the program or library that holds it has it, before relocation.
struct FileAddress {
  std::string file;
  std::uintptr_t address = 0;
};
FileAddress address_in_file(const void* address);

}  // namespace reel::sim
