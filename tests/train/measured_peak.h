// Whole training runs under a memory limit, to hold a batch search to.
#pragma once

#include <array>
#include <string>

#include <gmock/gmock.h>

#include "reel/batch/search.h"
#include "reel/core/context.h"
#include "reel/core/error.h"
#include "reel/train/named_models.h"
#include "reel/train/supervised.h"

namespace reel::testing {

inline constexpr std::array seven_models{"digits-mlp", "small-cnn", "chess-mlp", "chess-conv",
                                         "deep-conv",  "alexnet",   "vgg11"};

/// A model with random rows of data, for an epoch and an evaluation.
struct SmallRun {
  SmallRun(std::string_view model, const Shape& input, std::int64_t rows, std::int64_t test_rows)
      : data(fake_data(model, input, /*classes=*/5)), recipe(recipe_for(model, data)) {
    data.input = recipe.input;
    const auto random_rows = [&](std::int64_t count) {
      Shape shape = data.input;
      shape.insert(0, count);
      const Batch all = fake_batch(shape, {.classes = data.outputs});
      return std::make_shared<TensorDataset>(all.x, all.y);
    };
    data.train = random_rows(rows);
    data.test = random_rows(test_rows);
    recipe.fit.epochs = 1;
    recipe.optimizer.lr = 1e-5;
  }

  /// Leaves every layer in its place, with few channels or units.
  void narrow() {
    for (const std::string wide : {"(4096", "(1024", "(512", "(384", "(256", "(192", "(128"}) {
      for (std::size_t at = 0; (at = recipe.description.find(wide)) != std::string::npos;) {
        recipe.description.replace(at, wide.size(), "(12");
      }
    }
  }

  std::int64_t predicted_peak(std::int64_t batch_size, Device device) {
    recipe.fit.batch_size = batch_size;
    return peak_bytes(recipe, data, device);
  }

  /// Trains in a new context with the present one's options.
  std::int64_t measured_peak(std::int64_t batch_size, Device device) {
    recipe.fit.batch_size = batch_size;
    Context context(Context::current().options());
    nn::Model model = make_model(recipe, data, {.device = device});
    train(model, recipe, data);
    return context.memory(device).peak;
  }

  TrainingData data;
  Recipe recipe;
};

/// Sets a limit that is met at about `size`, and holds the search's answer to real training.
inline void expect_exact_search(SmallRun& run, std::int64_t size, Device device) {
  const Context limited({.memory_limit = run.predicted_peak(size, device)});
  const BatchSearch search =
      search_batch_size(batch_job(run.recipe, run.data), {.device = device, .timing_seconds = 0});
  ASSERT_EQ(search.limited_by, BatchBound::memory);
  EXPECT_EQ(run.predicted_peak(search.largest, device), search.peak_bytes);
  EXPECT_EQ(run.measured_peak(search.largest, device), search.peak_bytes);
  EXPECT_THROW(run.measured_peak(search.largest + 1, device), OutOfMemory);
}

}  // namespace reel::testing
