#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "reel/data/dataset.h"

namespace reel {

/// Row n is row `rows[n]` of another data set. Rows may repeat, and none is copied.
/// PyTorch: torch.utils.data.*
class Subset final : public Dataset {
 public:
  /// `groups`, one for each of `rows`, take the place of those that `whole` has.
  Subset(std::shared_ptr<const Dataset> whole, std::vector<std::int64_t> rows,
         std::vector<std::int64_t> groups = {});
  /// `whole` must outlive the subset.
  Subset(const Dataset& whole, std::vector<std::int64_t> rows);
  Subset(const Dataset&& whole, std::vector<std::int64_t> rows) = delete;

  /// As they were given.
  const std::shared_ptr<const Dataset>& whole() const { return whole_; }
  const std::vector<std::int64_t>& rows() const { return rows_; }
  const std::vector<std::int64_t>& groups() const { return groups_; }

  std::int64_t size() const override { return std::ssize(rows_); }
  Batch empty_batch(std::int64_t count, Device device) const override;
  bool in_memory() const override { return whole_->in_memory(); }
  std::unique_ptr<Dataset> packed() const override;
  void expand(const Batch& batch, const Batch& packed) const override;
  std::optional<std::int64_t> class_of(std::int64_t row) const override;
  std::optional<std::int64_t> group_of(std::int64_t row) const override;
  std::uint64_t fingerprint() const override;

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override;
  void fill_augmented(const Batch& batch, std::span<const std::int64_t> rows,
                      std::span<const RandomStream> streams) const override;

  const std::vector<std::int64_t>& source_rows() const {
    return source_ == whole_.get() ? rows_ : source_rows_;
  }

  std::shared_ptr<const Dataset> whole_;
  std::vector<std::int64_t> rows_, groups_;
  // A subset of subsets reads straight from what is under them all.
  const Dataset* source_;
  std::vector<std::int64_t> source_rows_;
};

}  // namespace reel
