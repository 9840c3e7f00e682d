#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "reel/data/arrays.h"

#include "rows.h"

namespace reel {

/// The shape that a batch of all of x has.
Shape images_in(const StoredArray& x, const ArrayOptions& options);

/// Inputs with classes, with values, with masks or with no labels.
class ArrayDataset final : public Dataset {
 public:
  /// With `mask_classes`, as Masks has them, the values are masks.
  ArrayDataset(Rows x, const ArrayOptions& options, std::vector<std::int32_t> classes,
               std::optional<Rows> values, std::map<float, std::int32_t> mask_classes = {});

  /// As in StoredData.
  std::string layout() const {
    if (channels_last_) return "HWC";
    return x_.array().shape.size() == 3 ? "HW" : "";
  }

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
  std::map<float, std::int32_t> mask_classes_;
  bool values_are_channels_last_ = false;
};

}  // namespace reel
