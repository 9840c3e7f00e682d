#pragma once

#include <algorithm>
#include <vector>

#include "reel/data/dataset.h"

namespace reel::table {

/// Keeps a category as its number from 1, or 0 for none, and makes it one-hot only in a batch.
class TableRows final : public Dataset {
 public:
  /// `codes` and `widths` are as Encoding has them.
  TableRows(Tensor codes, Tensor y, std::vector<std::int64_t> widths)
      : codes_(std::move(codes)), y_(std::move(y)), widths_(std::move(widths)) {
    for (const std::int64_t width : widths_) inputs_ += std::max<std::int64_t>(width, 1);
  }

  const Tensor& codes() const { return codes_; }
  std::int64_t size() const override { return codes_.size(0); }
  bool in_memory() const override { return true; }
  std::optional<std::int64_t> class_of(std::int64_t row) const override {
    if (!y_.defined() || y_.dtype() != DType::int64) return {};
    return y_.data<std::int64_t>()[row];
  }
  Batch empty_batch(std::int64_t count, Device device) const override {
    Batch batch{Tensor::empty({count, inputs_}, {.device = device})};
    if (y_.defined()) {
      batch.y = Tensor::empty(y_.dim() == 1 ? Shape{count} : Shape{count, 1}, {y_.dtype(), device});
    }
    return batch;
  }

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override {
    auto* to = batch.x.data<float>();
    std::fill_n(to, batch.x.numel(), 0.0F);
    const std::int64_t bytes = y_.defined() ? size_of(y_.dtype()) : 0;
    auto* target = static_cast<std::byte*>(batch.y.raw_data());
    for (const std::int64_t row : rows) {
      const float* code = codes_.data<float>() + row * std::ssize(widths_);
      for (const std::int64_t width : widths_) {
        if (width == 0) *to++ = *code;
        if (width > 0 && *code > 0) to[std::int64_t(*code) - 1] = 1;
        to += width;
        ++code;
      }
      target =
          std::copy_n(static_cast<const std::byte*>(y_.raw_data()) + row * bytes, bytes, target);
    }
  }

  Tensor codes_, y_;
  std::vector<std::int64_t> widths_;
  std::int64_t inputs_ = 0;
};

}  // namespace reel::table
