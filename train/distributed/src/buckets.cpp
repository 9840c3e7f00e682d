#include "reel/distributed/buckets.h"

#include <cstring>
#include <optional>
#include <utility>

namespace reel {
namespace {

// From here on, a copy costs more than a message.
constexpr std::int64_t large_bytes = 64 << 10;
constexpr std::int64_t most_packed_bytes = 256 << 10;

std::int64_t size_in_bytes(const Tensor& tensor) {
  return tensor.numel() * size_of(tensor.dtype());
}

}  // namespace

std::span<std::byte> memory_of(const Tensor& tensor) {
  return {static_cast<std::byte*>(tensor.raw_data()), std::size_t(size_in_bytes(tensor))};
}

Buckets::Buckets(std::vector<Parameter> parameters, TensorOptions options)
    : parameters_(std::move(parameters)) {
  bool open = false;  // whether the last bucket takes more
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    const std::int64_t bytes = size_in_bytes(parameters_[i].value());
    const bool small = bytes < large_bytes;
    if (!open || !small) buckets_.push_back({.begin = i, .end = i, .bytes = 0});
    ++buckets_.back().end;
    buckets_.back().bytes += bytes;
    open = small && buckets_.back().bytes < most_packed_bytes;
  }

  const Device device = options.device;
  if (device.is_cuda() && device.is_dry_run()) return;
  std::optional<PinnedContext> pinned;
  if (device.is_cuda()) {
    copies_ = make_copy_stream(device);
    pinned.emplace(device);
  }
  for (Bucket& bucket : buckets_) {
    if (device.is_cpu() && bucket.end - bucket.begin == 1) continue;
    bucket.copy = Tensor::empty({bucket.bytes}, {DType::uint8, pinned ? Device::cpu() : device});
  }
}

std::int64_t Buckets::total_bytes() const {
  std::int64_t total = 0;
  for (const Bucket& bucket : buckets_) total += bucket.bytes;
  return total;
}

template <class Copy>
void Buckets::for_each_tensor(const Bucket& bucket, Part part, const Copy& copy) const {
  if (!bucket.copy.defined()) return;
  auto* host = static_cast<std::byte*>(bucket.copy.raw_data());
  for (std::size_t i = bucket.begin; i < bucket.end; ++i) {
    const std::span own = memory_of((parameters_[i].*part)());
    if (!own.empty()) copy(host, own);
    host += own.size();
  }
}

void Buckets::pack(std::size_t bucket, Part part) {
  if (copies_) copies_->follow_kernels();
  for_each_tensor(buckets_[bucket], part, [&](std::byte* host, std::span<std::byte> own) {
    if (copies_) return copies_->download(host, own.data(), std::ssize(own));
    std::memcpy(host, own.data(), own.size());
  });
  if (copies_) copies_->mark();
}

bool Buckets::packed_one() { return !copies_ || copies_->pass_mark(); }

std::span<std::byte> Buckets::bytes(std::size_t bucket, Part part) const {
  const Bucket& chosen = buckets_[bucket];
  return memory_of(chosen.copy.defined() ? chosen.copy : (parameters_[chosen.begin].*part)());
}

void Buckets::unpack(Part part) {
  if (copies_) copies_->follow_kernels();
  for (const Bucket& bucket : buckets_) {
    for_each_tensor(bucket, part, [&](const std::byte* host, std::span<std::byte> own) {
      if (copies_) return copies_->upload(own.data(), host, std::ssize(own));
      std::memcpy(own.data(), host, own.size());
    });
  }
  if (copies_) copies_->wait();
}

}  // namespace reel
