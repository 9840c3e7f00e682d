#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "reel/data/dataset.h"

#include "rows.h"

namespace reel {

/// Inputs with classes, with values or with no labels.
class ArrayDataset final : public Dataset {
 public:
  /// `channels_last` is as in ArrayOptions.
  ArrayDataset(Rows x, std::optional<bool> channels_last, std::vector<std::int32_t> classes,
               std::optional<Rows> values);

  std::int64_t size() const override { return x_.size(); }
  Batch empty_batch(std::int64_t count, Device device) const override;
  bool in_memory() const override { return x_.in_memory() && (!values_ || values_->in_memory()); }
  std::optional<std::int64_t> class_of(std::int64_t row) const override;
  std::uint64_t fingerprint() const override;

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override;

  Rows x_;
  bool channels_last_;
  std::vector<std::int32_t> classes_;
  std::optional<Rows> values_;
};

}  // namespace reel
