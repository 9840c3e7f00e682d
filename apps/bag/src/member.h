#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "reel/bag/bagging.h"
#include "reel/core/stopwatch.h"

#include "bags.h"
#include "report.h"

namespace reel::bagging {

/// A member's answers for the test rows and for the training rows that it did not draw.
struct Answers {
  Predictions test, out_of_bag;
  std::vector<std::int64_t> out_of_bag_rows;

  Report as_report(std::int64_t member) const;
  static Answers from(Report report, const ModelInfo& info);
};

/// What one member takes of memory.
struct MemberBytes {
  /// On its device, at the peak; 0 if a dry run cannot tell.
  std::int64_t working = 0;
  std::int64_t weights = 0;
};

/// All that is done with a single member, which depends on its number alone. Any threads may call
/// it at once; each works in its own context.
class Members {
 public:
  /// Checks the arguments, which must outlive it. The time limit runs from here.
  Members(const Learner& learner, const Dataset& train, const Dataset* test,
          const BaggingOptions& options);

  const Learner& learner() const { return learner_; }
  const BaggingOptions& options() const { return options_; }
  const ModelInfo& info() const { return info_; }
  std::int64_t train_rows() const { return train_.size(); }
  std::int64_t test_rows() const { return test_ == nullptr ? 0 : test_->size(); }
  /// Of a member that runs to the end of its schedule.
  std::int64_t steps() const { return steps_; }
  /// All that decides a member, beside its number.
  const std::map<std::string, std::string>& settings() const { return settings_; }
  MemberBytes bytes() const;
  bool is_out_of_time() const;

  /// With its first weights.
  nn::Model make(std::int64_t member, Device device) const;
  /// `after_step` takes the place of FitOptions::interrupted. Returns the report of the weights.
  Report train(std::int64_t member, nn::Model& model,
               const std::function<bool()>& after_step) const;
  Answers answer(std::int64_t member, nn::Model& model) const;

 private:
  std::uint64_t seed_of(std::int64_t member) const;
  Bag bag_of(std::int64_t member) const;
  std::map<std::string, std::string> find_settings() const;
  FitOptions fit_options(const Dataset& validation) const;
  CheckpointOptions checkpoint_of(std::int64_t member) const;

  const Learner& learner_;
  const Dataset& train_;
  const Dataset* test_;
  const BaggingOptions& options_;
  Stopwatch clock_;
  std::int64_t bag_size_;
  int version_;  // of the data, or of the members that are taken over
  FitOptions fit_;
  Bags bags_;
  ModelInfo info_;
  std::int64_t rows_at_once_ = 0;  // outside training
  std::int64_t steps_ = 0;
  std::map<std::string, std::string> settings_;
};

}  // namespace reel::bagging
