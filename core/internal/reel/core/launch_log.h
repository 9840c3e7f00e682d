#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "reel/core/tensor.h"

namespace reel {

/// What one run of a step gives its kernels, in order. Where a temporary lies does not count.
class LaunchLog {
 public:
  /// A kernel or a library is given `view`, which starts `offset` elements into `storage`.
  void note_tensor(const Tensor& view, std::int64_t offset, const std::shared_ptr<Storage>& storage,
                   bool is_temporary);
  /// A kernel starts with these arguments, whose padding is zero.
  void note_launch(std::initializer_list<std::span<const std::byte>> arguments);

  /// Whether `earlier` has all of this. It may have more, for the state that a first run makes.
  bool repeats(const LaunchLog& earlier) const;

 private:
  struct Entry {
    std::uint64_t hash;
    std::weak_ptr<Storage> storage = {};
    bool is_temporary = false;
  };

  std::uint64_t offset_if_address(std::uint64_t word) const;

  std::vector<Entry> entries_;
  std::map<std::uint64_t, std::uint64_t> blocks_;  // the storages' sizes, by address
};

}  // namespace reel
