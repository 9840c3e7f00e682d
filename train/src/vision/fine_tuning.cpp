#include "reel/train/fine_tuning.h"

#include <cmath>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/data/loader.h"
#include "reel/data/split.h"
#include "reel/data/subset.h"
#include "reel/distributed/broadcast.h"
#include "reel/distributed/mpi.h"
#include "reel/io/progress.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/inference.h"
#include "reel/train/supervised_loss.h"

#include "vision/head.h"

namespace reel {
namespace {

// They count as the images that they came from, so a run resumes on another processor too.
class Features final : public Dataset {
 public:
  Features(std::shared_ptr<const Dataset> images, const Tensor& x, const Tensor& y)
      : images_(std::move(images)), rows_(x, y) {}

  std::int64_t size() const override { return rows_.size(); }
  Batch empty_batch(std::int64_t count, Device device) const override {
    return rows_.empty_batch(count, device);
  }
  bool in_memory() const override { return true; }
  std::uint64_t fingerprint() const override { return images_->fingerprint(); }
  std::optional<std::int64_t> class_of(std::int64_t row) const override {
    return images_->class_of(row);
  }
  std::optional<std::int64_t> group_of(std::int64_t row) const override {
    return images_->group_of(row);
  }

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override {
    rows_.read(batch, rows);
  }

  std::shared_ptr<const Dataset> images_;
  TensorDataset rows_;
};

std::map<std::string, Tensor> compute_features(const nn::Model& model, const Dataset& rows,
                                               bool show_progress) {
  const mpi::KeepAlive alive;
  const ModeGuard evaluation(model, false);
  const NoGrad no_grad;
  std::optional<nn::Inference> inference;
  if (Context::current().options().memory_limit == 0) inference.emplace(model);
  Progress progress({"features", rows.size(), "images", show_progress});
  std::map<std::string, Tensor> all;
  std::int64_t done = 0;
  const auto keep = [&](Tensor& whole, const Tensor& part) {
    Shape shape = part.shape();
    shape[0] = rows.size();
    if (!whole.defined()) whole = Tensor::empty(shape, {part.dtype()});
    copy(whole.slice(0, done, done + part.size(0)), part.to(Device::cpu()));
  };
  for (const auto& [x, y] : Loader(rows, {.batch_size = 8, .device = model.device()})) {
    keep(all["x"], model.features(x).value());
    if (y.defined()) keep(all["y"], y);
    progress.update(done += x.size(0));
  }
  return all;
}

// Adam moves each weight by about the rate, and so a logit by that times the sum of the features.
double head_rate(const Dataset& features) {
  std::vector<std::int64_t> rows(std::min<std::int64_t>(features.size(), 64));
  for (std::int64_t i = 0; i < std::ssize(rows); ++i)
    rows[i] = i * features.size() / std::ssize(rows);
  double sum = 0;
  for (const float value : features.batch(rows).x.to_vector()) sum += std::abs(value);
  const double rate = std::min(1.5 * double(rows.size()) / sum, 0.1);
  return std::stod(fmt::format("{:.1e}", rate));
}

}  // namespace

std::shared_ptr<const Dataset> features_of(const nn::Model& model,
                                           const std::shared_ptr<const Dataset>& rows,
                                           const Ranks& ranks, bool show_progress) {
  if (!rows || rows->size() == 0) return rows;
  std::map<std::string, Tensor> all;
  on_first_rank(ranks, [&] { all = compute_features(model, *rows, show_progress); });
  if (ranks.size() > 1) all = broadcast(ranks, all);
  return std::make_shared<Features>(rows, all["x"], all["y"]);
}

Recipe fine_tuning_recipe(std::string_view description, const TrainingData& data) {
  const std::int64_t rows = data.train ? data.train->size() : 1000;
  return {.description = std::string(description),
          .optimizer = {.name = "adamw", .lr = description.starts_with("resnet") ? 1e-4 : 1e-5},
          .fit = {.batch_size = 16,
                  .epochs = std::clamp<std::int64_t>(ceil_div(1500, rows), 2, 10),
                  .schedule = {.kind = ScheduleOptions::Kind::cosine, .warmup = 0.2}},
          .fixed_statistics = true};
}

Recipe head_recipe(Recipe recipe, const Dataset& features) {
  recipe.freeze = {backbone_name};
  recipe.optimizer = {.name = "adamw", .lr = head_rate(features)};
  recipe.fit = {.batch_size = 32,
                .epochs = std::clamp<std::int64_t>(ceil_div(15'000, features.size()), 10, 100),
                .schedule = {.kind = ScheduleOptions::Kind::cosine, .warmup = 0.05},
                .seed = recipe.fit.seed};
  return recipe;
}

void fit_head(nn::Model& model, const Recipe& recipe, const Dataset& features) {
  const std::vector<Parameter> head = model.parameters(head_of(model));
  if (std::ranges::none_of(head, &Parameter::requires_grad)) fail("a new head cannot be frozen");
  for (const Parameter& parameter : head) fill(parameter.edit(), 0);
  const Recipe probe = head_recipe(recipe, features);
  nn::AdamW optimizer(head, {.lr = probe.optimizer.lr.value_or(0)});
  fit(model, optimizer, loss_for(recipe, model.output()), features, probe.fit);
}

double held_out_accuracy(nn::Model& model, const Recipe& recipe, const Dataset& features) {
  const std::int64_t rounds = std::min<std::int64_t>(ceil_div(4000, features.size()), 8);
  double sum = 0;
  for (std::int64_t round = 0; round < rounds; ++round) {
    const RowSplit split = split_rows(features, 0.2, round);
    if (split.test.empty()) return 0;
    fit_head(model, recipe, Subset(features, split.train));
    sum += evaluate(model, loss_for(recipe, model.output()), Subset(features, split.test))
               .at("test_accuracy");
  }
  return sum / double(rounds);
}

}  // namespace reel
