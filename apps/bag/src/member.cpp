#include "member.h"

#include <algorithm>
#include <limits>

#include <fmt/ranges.h>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/data/split.h"
#include "reel/data/subset.h"
#include "reel/io/json.h"
#include "reel/train/memory.h"
#include "reel/train/plan.h"
#include "reel/train/supervised.h"
#include "reel/train/supervised_loss.h"
#include "reel/train/validation_options.h"

#include "member_folder.h"

namespace reel {
namespace {

using bagging::most_bag_size;
using bagging::Rows;

constexpr std::int64_t most_members = 10'000;

void check(const Learner& learner, const Dataset& train, const BaggingOptions& options) {
  if (!learner.model || !learner.optimizer || !learner.loss) {
    fail("bag: the learner needs a model, an optimizer and a loss");
  }
  if (train.size() == 0) fail("bag: the data set has no rows");
  const auto expect = [](const char* name, std::int64_t value, int least, std::int64_t most) {
    if (value >= least && value <= most) return;
    fail("bag: {} must be from {} to {}, got {}", name, least, most, value);
  };
  expect("members", options.members, 1, most_members);
  expect("bag_size", options.bag_size, 0, most_bag_size);
  expect("validation_rows", options.validation_rows, 0, most_bag_size);
  expect("at_once", options.at_once, 0, 1024);
  expect("the batch size", learner.fit.batch_size, 1, most_bag_size);
  if (learner.fit.parallel.ranks.size() > 1) {
    fail("bag: a member trains on one rank; give the ranks in BaggingOptions, not in FitOptions");
  }
  if (options.folder.empty() && (options.resume || learner.fit.checkpoint.every > 0)) {
    fail("bag: resume and checkpoint.every need a folder");
  }
}

// From all the training rows, since a bag may lack a class.
ModelInfo with_class_names(ModelInfo info, const Dataset& train) {
  if (!info.class_names.empty() || !train.class_of(0)) return info;
  std::int64_t last = 1;
  for (std::int64_t row = 0; row < train.size(); ++row) {
    last = std::max(last, train.class_of(row).value_or(0));
  }
  if (last >= 1'000'000) fail("bag: class {} is past the limit of a million classes", last);
  for (std::int64_t i = 0; i <= last; ++i) info.class_names.push_back(std::to_string(i));
  return info;
}

// Without a tape, small samples go faster in larger batches, at no great cost in memory.
std::int64_t rows_for_prediction(const FitOptions& fit, const Dataset& data) {
  if (fit.micro_batch_size > 0) return rows_at_once(fit);
  const std::int64_t sample = data.empty_batch(1, Device::cpu().dry_run()).x.numel();
  return std::max(fit.batch_size, std::min<std::int64_t>(256, 65'536 / (sample + 1)));
}

// All ranks call it, and only the first need see the folder.
int version_for(const Learner& learner, const BaggingOptions& options) {
  const bool resumes = options.resume && options.ranks.rank() == 0;
  const int stored = resumes ? data_version_of(options.folder) : data_version;
  return static_cast<int>(options.ranks.min(std::int64_t{std::min(learner.version, stored)}));
}

// A member has no test set: to fit, and in its history, its validation rows go by that name.
FitOptions for_member(FitOptions options) {
  std::string& score = options.monitor.score;
  if (!options.evaluate && score.starts_with("validation_")) score.replace(0, 10, "test");
  return options;
}

}  // namespace

Learner learner_for(const Recipe& recipe, const TrainingData& data, const nn::Vocabulary& words) {
  const nn::Model twin = make_model(recipe, data, {.device = Device::cpu().dry_run()}, words);
  const ModelInfo info = model_info(recipe, data);
  return {
      .model = [=](nn::ModelOptions options) { return make_model(recipe, data, options, words); },
      .optimizer = [settings = recipe.optimizer](
                       const nn::Model& model) { return make_optimizer(model, settings); },
      .loss = loss_for(recipe, twin.output()),
      .fit = recipe.fit,
      .info = info,
      .validation = data.validation,
      .version = data.version,
      .knows_rows = data.is_known};
}

namespace bagging {

Report Answers::as_report(std::int64_t member) const {
  const Context unlimited({.threads = 1});  // as for the predictions
  return {.kind = Report::Kind::predictions,
          .member = member,
          .tensors = {{"test", test.values},
                      {"test labels", test.labels},
                      {"out of bag", out_of_bag.values},
                      {"out of bag labels", out_of_bag.labels},
                      {"rows", Tensor::from(out_of_bag_rows, {std::ssize(out_of_bag_rows)})}}};
}

Answers Answers::from(Report report, const ModelInfo& info) {
  auto& tensors = report.tensors;
  return {{info.class_names, tensors["test"], tensors["test labels"]},
          {info.class_names, tensors["out of bag"], tensors["out of bag labels"]},
          tensors["rows"].to_vector<std::int64_t>()};
}

Members::Members(const Learner& learner, const Dataset& train, const Dataset* test,
                 const BaggingOptions& options)
    : learner_(learner),
      train_(train),
      test_(test),
      options_(options),
      bag_size_(options.bag_size == 0 ? train.size() : options.bag_size),
      version_(version_for(learner, options)),
      fit_(for_member(learner.fit)),
      bags_(train.size(), version_ > 1 ? groups_of(train) : Rows()) {
  check(learner, train, options);
  info_ = with_class_names(learner.info, train);
  rows_at_once_ = rows_for_prediction(learner.fit, train);
  steps_ = Plan(learner.fit, ceil_div(bag_size_, learner.fit.batch_size)).length();
  settings_ = find_settings();
}

std::map<std::string, std::string> Members::find_settings() const {
  const Plan plan(fit_, ceil_div(bag_size_, learner_.fit.batch_size));
  const nn::Model twin = make(0, options_.device.dry_run());
  nn::Optimizer optimizer = learner_.optimizer(twin);
  if (const auto schedule = plan.schedule()) optimizer.set_schedule(*schedule);

  std::map<std::string, std::string> settings = options_.settings;
  settings.merge(plan.settings());
  settings.merge(optimizer.settings());
  const auto add = [&](const char* name, const auto& value) {
    settings[name] = fmt::to_string(value);
  };
  Preprocessing preprocessing = info_.preprocessing;  // less what the data's fingerprint implies
  for (const char* key : {"seen", "range", "numbers", "levels", "layout"}) preprocessing.erase(key);
  if (const auto table = preprocessing.find("table"); table != preprocessing.end()) {
    nlohmann::json encoding = parse_json(table->second);
    for (const char* key : {"version", "not_missing"}) encoding.erase(key);
    table->second = encoding.dump();
  }
  const std::string input =
      fmt::format("{} {} {}", to_string(info_.description.input), preprocessing, info_.class_names);
  add("model", info_.description.text);
  add("parameters", twin.parameter_count());
  add("preprocessing and loss", fmt::format("{:x}", std::hash<std::string>()(input)));
  add("training data",
      fmt::format("{} rows with the fingerprint {:016x}", train_.size(), train_.fingerprint()));
  add("bag_size", bag_size_);
  add("batch_size", learner_.fit.batch_size);
  add("total_steps", steps_);
  add("validation_rows", options_.validation_rows);
  if (version_ > 1) add(data_version_setting, version_);
  if (bags_.has_groups()) add("groups", bags_.fingerprint());
  if (const auto& rows = learner_.validation) {
    add("validation data", fmt::format("{:016x}", rows->fingerprint()));
  }
  const Precision precision = Context::current().options().precision;
  if (precision != Precision::float32) add("precision", to_string(precision));
  return settings;
}

MemberBytes Members::bytes() const {
  MemberBytes bytes;
  try {
    bytes.working = peak_bytes(options_.device, [&](Device twin) {
      nn::Model model = make(0, twin);
      for (const auto& [name, tensor] : model.state_dict()) {
        bytes.weights += tensor.numel() * size_of(tensor.dtype());
      }
      nn::Optimizer optimizer = learner_.optimizer(model);
      // As an evaluation, these stand for the largest prediction too.
      const std::int64_t rows = std::max(
          {train_rows(), test_rows(), learner_.validation ? learner_.validation->size() : 0});
      const Subset proxy(train_, Rows(rows, 0));
      FitOptions options = learner_.fit;
      options.evaluate = [&](const nn::Model& trained) {
        return evaluate(trained, learner_.loss, proxy, {rows_at_once_, false});
      };
      rehearse_fit(model, optimizer, learner_.loss, train_, bag_size_, options);
    });
  } catch (const Error&) {  // a model that reads values has no dry run; other faults will recur
    bytes.working = 0;
  }
  return bytes;
}

bool Members::is_out_of_time() const {
  const double limit = learner_.fit.time_limit_seconds;
  return limit > 0 && clock_.seconds() >= limit;
}

std::uint64_t Members::seed_of(std::int64_t member) const {
  return member_stream(learner_.fit.seed, member).key();
}

Bag Members::bag_of(std::int64_t member) const {
  const bool chooses_out_of_bag =
      version_ > 1 && needs_validation(fit_) && !fit_.evaluate && !learner_.validation;
  return bags_.draw(bag_size_, learner_.fit.seed, member, options_.validation_rows,
                    chooses_out_of_bag);
}

nn::Model Members::make(std::int64_t member, Device device) const {
  return learner_.model({.seed = seed_of(member), .device = device});
}

FitOptions Members::fit_options(const Dataset& validation) const {
  FitOptions options = fit_;
  options.show_progress = false;
  options.log_every = std::numeric_limits<std::int64_t>::max();  // so only with an evaluation
  if (options.time_limit_seconds > 0) {
    options.time_limit_seconds = std::max(options.time_limit_seconds - clock_.seconds(), 1e-9);
  }
  if (!options.evaluate && validation.size() > 0) {
    options.evaluate = [this, &validation](const nn::Model& model) {
      return evaluate(model, learner_.loss, validation,
                      {.batch_size = rows_at_once_,
                       .classification = !info_.class_names.empty(),
                       .replay = learner_.fit.replay != false});
    };
  }
  return options;
}

// Only a member that is likely to be left unfinished pays for a checkpoint. A rank that does not
// see another's starts that member afresh, and gets the same bits.
CheckpointOptions Members::checkpoint_of(std::int64_t member) const {
  if (options_.folder.empty() || !options_.save_members) return {};
  const std::filesystem::path file = checkpoint_file(options_.folder, member);
  if (!options_.resume) std::filesystem::remove(file);
  const FitOptions& fit = learner_.fit;
  const bool may_stop =
      fit.checkpoint.every > 0 || fit.stop_after_epochs > 0 || fit.time_limit_seconds > 0;
  if (!may_stop && !std::filesystem::exists(file)) return {};
  CheckpointOptions checkpoint{.file = file, .every = fit.checkpoint.every, .resume = true};
  for (const auto& [name, value] : settings_) checkpoint.settings["the ensemble's " + name] = value;
  return checkpoint;
}

Report Members::train(std::int64_t member, nn::Model& model,
                      const std::function<bool()>& after_step) const {
  Bag rows = bag_of(member);
  if (learner_.prepare) learner_.prepare(model, rows.drawn);
  const Subset bag(train_, std::move(rows.drawn));
  const Subset watched(train_, std::move(rows.watched));
  Observer observer;
  FitOptions options = fit_options(learner_.validation ? *learner_.validation : watched);
  options.seed = seed_of(member);
  options.observer = &observer;
  options.interrupted = after_step;
  options.checkpoint = checkpoint_of(member);

  nn::Optimizer optimizer = learner_.optimizer(model);
  const StopReason reason = fit(model, optimizer, learner_.loss, bag, options).stop_reason;
  const bool is_finished = reason == StopReason::finished || reason == StopReason::early_stopping;
  return {.kind = is_finished ? Report::Kind::finished : Report::Kind::cut_short,
          .member = member,
          .rank = options_.ranks.rank(),
          .history = observer.history(),
          .tensors = model.state_dict()};
}

Answers Members::answer(std::int64_t member, nn::Model& model) const {
  const Subset unseen(train_, learner_.knows_rows ? Rows() : bag_of(member).unseen);
  Answers answers{.out_of_bag_rows = unseen.rows()};
  if (test_rows() > 0) answers.test = predict(model, info_, *test_, rows_at_once_);
  if (unseen.size() > 0) answers.out_of_bag = predict(model, info_, unseen, rows_at_once_);
  return answers;
}

}  // namespace bagging
}  // namespace reel
