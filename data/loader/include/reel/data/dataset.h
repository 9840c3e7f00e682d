#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "reel/core/random.h"
#include "reel/data/batch.h"

namespace reel {

/// Numbered rows from which batches are made. A new kind overrides size, empty_batch and fill.
/// Threads: a Loader calls fill from several threads at once, each with a part of a batch. So the
/// const members must be safe to call together, and a row's values must depend on its number (and
/// its random stream) alone. A data set must not change while a loop runs over it.
/// PyTorch: torch.utils.data.*
class Dataset {
 public:
  virtual ~Dataset() = default;

  /// The number of rows.
  virtual std::int64_t size() const = 0;

  /// Uninitialised, with the shapes, dtypes and strides of a real batch: no gaps, and the rows
  /// outermost. It reads no data, so it tells a model its input shape and serves a dry run.
  virtual Batch empty_batch(std::int64_t count, Device device) const = 0;

  /// These rows, on the CPU. They may repeat.
  Batch batch(std::span<const std::int64_t> rows) const;

  /// Writes these rows into a CPU batch of as many. With one of `streams` for each row, they are
  /// augmented.
  void read(const Batch& batch, std::span<const std::int64_t> rows,
            std::span<const RandomStream> streams = {}) const;

  /// True promises that rows are quickly made from memory, and never change or are augmented. A
  /// Loader then needs no workers for the CPU, and may keep all the rows on a GPU.
  virtual bool in_memory() const { return false; }

  /// The same rows in fewer bytes, or null. A Loader for a GPU moves or keeps those, and has
  /// expand() make each batch there. The result may refer to this data set.
  virtual std::unique_ptr<Dataset> packed() const { return nullptr; }
  /// Writes all of `batch` from as many rows of packed(), on the device that both are on.
  virtual void expand(const Batch& /*batch*/, const Batch& /*packed*/) const {}

  /// The row's class, if the targets are classes. A split keeps their shares.
  virtual std::optional<std::int64_t> class_of(std::int64_t /*row*/) const { return {}; }
  /// A number that the rows of a group share, such as a patient's. A split keeps them together.
  /// Without groups it reads all rows once, to do that for the copies of a sample.
  virtual std::optional<std::int64_t> group_of(std::int64_t /*row*/) const { return {}; }

  /// Changes with the data, so that a resumed run can refuse other data. This one hashes the
  /// shapes, every row's class, and evenly spread rows up to 64 MiB.
  virtual std::uint64_t fingerprint() const;

 private:
  /// Writes all of a CPU batch that is laid out as by empty_batch. The row numbers are valid.
  virtual void fill(const Batch& batch, std::span<const std::int64_t> rows) const = 0;

  /// Takes fill's place in training. All that is random in row i must come from streams[i].
  virtual void fill_augmented(const Batch& batch, std::span<const std::int64_t> rows,
                              std::span<const RandomStream> /*streams*/) const {
    fill(batch, rows);
  }
};

/// Row n is x[n] and y[n]; an int64 y of one dimension holds classes. CPU tensors are shared,
/// others are copied to the CPU. Batches keep the tensors' memory order, so images stored channels
/// last come that way. PyTorch: torch.utils.data.*
class TensorDataset final : public Dataset {
 public:
  TensorDataset(const Tensor& x, const Tensor& y) : TensorDataset(Batch{x, y}) {}
  /// With several inputs or targets.
  explicit TensorDataset(const Batch& rows);
  /// Without labels.
  explicit TensorDataset(const Tensor& x) : TensorDataset(x, {}) {}

  std::int64_t size() const override { return rows_.x.size(0); }
  Batch empty_batch(std::int64_t count, Device device) const override;
  bool in_memory() const override { return true; }
  std::optional<std::int64_t> class_of(std::int64_t row) const override;

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override;

  Batch rows_;
};

/// What fake_batch makes, beside x's shape.
struct FakeOptions {
  /// With classes, y is int64 [rows]. With 0, it is float32 [rows, outputs], uniform in [0, 1).
  std::int64_t classes = 0;
  std::int64_t outputs = 1;
  std::uint64_t seed = 0;
  Device device = {};
  /// Above 0, such a y is instead 1 with this chance, and else 0.
  double density = 0;
};

/// A random batch for timing: x is float32, standard normal, of `shape` with the rows first, and
/// channels last if it has four dimensions. fit() trains on one batch over and over at no cost.
Batch fake_batch(const Shape& shape, FakeOptions options = {});

}  // namespace reel
