// The largest batch that fits in memory, and the fastest one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "reel/data/open.h"
#include "reel/nn/description.h"
#include "reel/train/job.h"
#include "reel/train/memory.h"
#include "reel/train/recipe.h"

namespace reel {

/// A run whose batch size is open. Each function makes a model of its own on the device that it is
/// given, so a search changes nothing of the caller's. batch_job() writes them for you.
struct BatchJob {
  /// Does all that takes memory in the run, on a real or a dry-run device.
  std::function<void(Device, std::int64_t batch_size)> rehearse;
  /// The same with gradient accumulation. Optional.
  std::function<void(Device, std::int64_t batch_size, std::int64_t micro_batch_size)>
      rehearse_in_parts;
  /// Trains for about `seconds`, and returns the milliseconds of a warm step. Without it, whole
  /// calls of `rehearse` are timed.
  std::function<double(Device, std::int64_t batch_size, double seconds)> time_step;
  /// Of the training data; 0 for endless data.
  std::int64_t rows = 0;
};

/// No file is touched, and nothing is observed.
BatchJob batch_job(const TrainingJob& job);
/// What make_model and train would do.
BatchJob batch_job(const Recipe& recipe, const TrainingData& data,
                   const nn::Vocabulary& words = nn::standard_words());
/// What fit would do. `data` must outlive the job.
BatchJob batch_job(const std::function<nn::Model(Device)>& make_model,
                   const std::function<nn::Optimizer(const nn::Model&)>& make_optimizer,
                   const Loss& loss, const Dataset& data, const FitOptions& options = {});

/// How a search tells whether a size fits.
enum class BatchMethod : std::uint8_t {
  predict,  ///< dry runs, and then real steps at the answer
  probe,    ///< real steps at each size
};

/// Why no larger batch is possible.
enum class BatchBound : std::uint8_t { memory, data, max };
/// The enumerator's name.
std::string_view to_string(BatchBound bound);

/// One size that a search looked at. Bytes include the tensors that were live before the search.
struct BatchTry {
  enum class Kind : std::uint8_t { dry_run, real_steps, timing };

  Kind kind = Kind::dry_run;
  std::int64_t batch_size = 0;
  bool fits = false;
  /// Real steps that do not fit end early, and tell only that they need at least this much.
  std::int64_t peak_bytes = 0;
  /// What the try took.
  double seconds = 0;
  /// Of a timing that fits; else 0.
  double step_ms = 0;

  double samples_per_second() const { return step_ms > 0 ? 1e3 * double(batch_size) / step_ms : 0; }
};
/// A line for a log.
std::string to_string(const BatchTry& attempt);

/// Where a search looks, and for how long.
struct BatchSearchOptions {
  BatchMethod method = BatchMethod::predict;
  Device device = {};
  /// The first size to try, and the last that may be tried.
  std::int64_t start = 64;
  std::int64_t max = 1'000'000'000;
  /// Lowers usable_memory(), as for processes that share a machine; 0 leaves it as it is.
  std::int64_t memory_limit = 0;
  /// The most to spend on timing; 0 skips it. One size is timed however long it takes.
  double timing_seconds = 20;
  /// Called after each try.
  std::function<void(const BatchTry&)> on_try;
};

/// What a search found.
struct BatchSearch {
  /// It fits, and unless the data or `max` is the bound, one more does not.
  std::int64_t largest = 0;
  /// Of the real steps at `largest`.
  std::int64_t peak_bytes = 0;
  BatchBound limited_by = BatchBound::memory;
  MemoryLimit limit;
  /// The timed size with the most samples a second, and the smallest that has nine tenths as many,
  /// since more steps learn more from as many samples. Both are 0 without timing.
  std::int64_t fastest = 0;
  std::int64_t recommended = 0;
  /// In the order in which they were made.
  std::vector<BatchTry> tries;

  /// Draws throughput and memory against the size.
  void plot(const std::filesystem::path& png, const std::string& title = "") const;
  /// A row for each try.
  void save_csv(const std::filesystem::path& path) const;
};

/// Doubles and bisects to the largest batch, and times a ladder of sizes up to it. Only OutOfMemory
/// counts as too large; other errors pass through. If nothing fits, it throws OutOfMemory with what
/// the smallest batch needs. Tensors that are live count against the limit, so search first and
/// make the model afterwards.
BatchSearch search_batch_size(const BatchJob& job, const BatchSearchOptions& options = {});

/// The same for any function, which is really called at each size, in a context of the search's.
BatchSearch probe_batch_size(const std::function<void(std::int64_t batch_size)>& work,
                             const BatchSearchOptions& options = {});

/// A search's `recommended`, sooner: it stops timing once throughput has stopped rising, and takes
/// no real steps beyond that size. Without timing it is the largest size, from dry runs alone.
std::int64_t recommend_batch_size(const BatchJob& job, const BatchSearchOptions& options = {});

/// check_memory for the job at this size. Its error names the batch size and the micro-batch size
/// that would fit.
void check_batch_size(const BatchJob& job, std::int64_t batch_size, Device device = {});

/// The batch size of the run that wrote a checkpoint, which a resumed run must keep.
std::int64_t batch_size_of_checkpoint(const std::filesystem::path& file);

}  // namespace reel
