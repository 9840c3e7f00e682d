#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "reel/autograd/var.h"
#include "reel/core/copy_stream.h"

namespace reel {

/// Parameters in the groups in which they travel, and each group's bytes in host memory. On the
/// CPU a large tensor is a bucket of its own and travels from where it lies; small ones are packed
/// together. On a GPU every bucket has a copy in pinned memory.
class Buckets {
 public:
  /// Parameter::grad, value or edit
  using Part = const Tensor& (Parameter::*)() const;

  /// Parameters of one dtype on `device`, in the order in which they are to travel.
  Buckets(std::vector<Parameter> parameters, TensorOptions options);

  const std::vector<Parameter>& parameters() const { return parameters_; }
  std::size_t size() const { return buckets_.size(); }
  /// The number of parameters in this bucket and those before it.
  std::size_t end_of(std::size_t bucket) const { return buckets_[bucket].end; }
  std::int64_t total_bytes() const;

  /// Begins to bring the bucket to the host, after the kernels queued so far.
  void pack(std::size_t bucket, Part part);
  /// Whether one more of the buckets that were begun is there. It does not wait.
  bool packed_one();
  std::span<std::byte> bytes(std::size_t bucket, Part part) const;
  /// Copies all buckets back.
  void unpack(Part part);

 private:
  struct Bucket {
    std::size_t begin, end;
    std::int64_t bytes;
    Tensor copy;  // undefined if it travels in place
  };
  template <class Copy>
  void for_each_tensor(const Bucket& bucket, Part part, const Copy& copy) const;

  std::vector<Parameter> parameters_;
  std::vector<Bucket> buckets_;
  std::unique_ptr<CopyStream> copies_;  // on a GPU; it ends first, and waits for the copies
};

/// The elements of a dense tensor, in its device's memory.
std::span<std::byte> memory_of(const Tensor& tensor);

}  // namespace reel
