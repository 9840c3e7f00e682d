// Which shapes a layer is checked on, and which checks each gets.
#include "reel/nn/check_layer.h"

#include <algorithm>
#include <optional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/core/fail.h"
#include "reel/core/integers.h"

#include "check/layer_case.h"

namespace reel {
namespace checks {
namespace {

// Among more numbers, rounding would now and then put one on the other side of a kink.
constexpr std::int64_t few_numbers = 1 << 13;
// Enough for several tasks of a parallel loop.
constexpr std::int64_t many_numbers = 1 << 17;

Shape with_rows(Shape batch, std::int64_t rows) {
  batch[0] = rows;
  return batch;
}

std::int64_t rows_for(const Shape& batch, std::int64_t numbers) {
  return ceil_div(numbers, with_rows(batch, 1).numel());
}

// The given shape, and ones that leave partial vectors, warps and blocks.
std::vector<Shape> small_shapes(const Shape& batch) {
  const std::int64_t most_rows = std::max<std::int64_t>(rows_for(batch, few_numbers), 3);
  std::vector<Shape> shapes{with_rows(batch, std::min(batch[0], most_rows))};
  Shape odd = with_rows(batch, 3);
  for (int dim = 1; dim < odd.size(); ++dim) odd[dim] = 3 + 2 * dim;
  Shape channels_kept = with_rows(odd, 7);
  Shape wide = odd;
  Shape ones = with_rows(batch, 5);
  if (batch.size() > 1) {
    channels_kept[1] = batch[1];
    wide[wide.size() - 1] = 263;
    std::fill(ones.begin() + 1, ones.end(), 1);
  }
  for (const Shape& shape :
       {odd, channels_kept, wide, ones, with_rows(batch, 1), with_rows(batch, 0)}) {
    if (std::ranges::count(shapes, shape) == 0) shapes.push_back(shape);
  }
  return shapes;
}

// Many rows, and long ones: a kernel may share out either.
std::vector<Shape> large_shapes(const Shape& batch) {
  std::vector<Shape> shapes{
      with_rows(batch, std::max(batch[0], rows_for(batch, many_numbers) | 1))};
  if (batch.size() > 1 && batch[batch.size() - 1] < 2048) {
    Shape long_rows = with_rows(batch, 3);
    long_rows[batch.size() - 1] = 2053;
    if (long_rows.numel() <= 4 * many_numbers) shapes.push_back(long_rows);
  }
  return shapes;
}

class LayerCheck {
 public:
  LayerCheck(ModelMaker make, const Shape& batch, const LayerCheckOptions& options)
      : make_(std::move(make)), batch_(batch), options_(options) {
    if (batch.empty() || batch.numel() == 0) {
      fail("check_layer: the batch {} holds nothing; empty ones are tried anyway",
           to_string(batch));
    }
  }

  LayerCheckReport run() {
    choose_dtype();
    std::vector<std::string> shapes;
    for (const Shape& shape : small_shapes(batch_)) {
      if (in_both_modes(shape, [&](const LayerCase& each) { check_fully(each); })) {
        shapes.push_back(to_string(shape));
      }
    }
    for (const Shape& shape : large_shapes(batch_)) {
      in_both_modes(shape, [&](const LayerCase& each) { each.check_thread_counts(); });
    }
    report_.passed = {fmt::format("shapes {}", fmt::join(shapes, " ")),
                      "gradients, against finite differences",
                      "strided, misaligned and broadcast operands",
                      "gradient accumulation",
                      "every SIMD width",
                      "the same bits at any thread count",
                      "the dry run's memory, and no read of unwritten memory"};
    for (const Device gpu : options_.gpus) {
      report_.passed.push_back(describe(gpu) + ", against the CPU");
    }
    if (options_.gpus.empty())
      report_.skipped.emplace_back("CUDA, without a GPU; see reel-simulate");
    return report_;
  }

 private:
  Problem problem_for(const Shape& shape, bool training) const {
    return draw_problem(make_, shape, training, options_.inputs, options_.seed);
  }

  void choose_dtype() {
    const Problem problem = problem_for(small_shapes(batch_).front(), /*training=*/false);
    try {
      run_trial(problem, {.dtype = DType::float64});
    } catch (const Error& error) {
      finest_ = DType::float32;
      report_.skipped.push_back(
          fmt::format("float64, so gradients are checked only to 3%: {}", error.what()));
    }
  }

  // Returns whether the layer takes the shape. It may refuse other samples, and a batch too small
  // to train on, but predicts for any number of rows.
  bool in_both_modes(const Shape& shape, const std::function<void(const LayerCase&)>& check) {
    const bool is_given_sample = with_rows(shape, 1) == with_rows(batch_, 1);
    for (const bool training : {false, true}) {
      std::optional<Problem> problem;
      try {
        problem = problem_for(shape, training);
        check(LayerCase(*problem, finest_));
      } catch (const Error& error) {
        const std::string which =
            fmt::format("{}, {}", to_string(shape), training ? "training" : "evaluating");
        const bool may_refuse = !is_given_sample || (training && shape[0] < 2);
        if (problem || !may_refuse) fail("on a batch of {}: {}", which, error.what());
        report_.skipped.push_back(fmt::format("{}, which it refuses: {}", which, error.what()));
        return training;
      }
    }
    return true;
  }

  void check_fully(const LayerCase& each) const {
    each.check_memory(Device::cpu());
    each.check_layouts(Device::cpu());
    each.check_gradients();
    each.check_accumulation(Device::cpu());
    each.check_dtypes_and_simd();
    each.check_thread_counts();
    for (const Device gpu : options_.gpus) {
      each.check_gpu(gpu);
      each.check_memory(gpu);
      each.check_layouts(gpu);
      each.check_accumulation(gpu);
    }
  }

  ModelMaker make_;
  Shape batch_;
  const LayerCheckOptions& options_;
  DType finest_ = DType::float64;
  LayerCheckReport report_;
};

}  // namespace
}  // namespace checks

LayerCheckReport check_layer(const LayerMaker& make, const Shape& batch,
                             const LayerCheckOptions& options) {
  const auto model = [&](const Shape& sample, nn::ModelOptions how) {
    return nn::Model([&](const nn::Scope& scope) { return make(scope, sample); }, how);
  };
  return checks::LayerCheck(model, batch, options).run();
}

LayerCheckReport check_layer(const nn::Layer& function, const Shape& batch,
                             const LayerCheckOptions& options) {
  return check_layer([&](const nn::Scope&, const Shape&) { return function; }, batch, options);
}

LayerCheckReport check_layer(std::string_view description, const Shape& batch,
                             const LayerCheckOptions& options, const nn::Vocabulary& words) {
  const auto model = [&](const Shape& sample, nn::ModelOptions how) {
    return nn::build_model({std::string(description), sample}, how, words);
  };
  return checks::LayerCheck(model, batch, options).run();
}

std::string to_string(const LayerCheckReport& report) {
  std::string text;
  for (const std::string& line : report.passed) text += fmt::format("passed   {}\n", line);
  for (const std::string& line : report.skipped) text += fmt::format("skipped  {}\n", line);
  return text;
}

}  // namespace reel
