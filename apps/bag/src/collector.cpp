#include "collector.h"

#include <utility>

#include "reel/train/model_format.h"

namespace reel::bagging {
namespace {

// What fit calls a test is a member's validation.
std::vector<Scores> history_from(const std::string& text) {
  Observer observer;
  observer.restore(text);
  std::map<std::int64_t, Scores> by_step;
  for (const auto& [recorded, name] : {std::pair("epoch", "epoch"),
                                       {"train_loss", "train_loss"},
                                       {"test_loss", "validation_loss"},
                                       {"test_accuracy", "validation_accuracy"}}) {
    for (const auto [step, value] : observer.series(recorded)) by_step[step][name] = value;
  }
  std::vector<Scores> history;
  history.reserve(by_step.size());
  for (auto& entry : by_step) history.push_back(std::move(entry.second));
  return history;
}

std::string describe(const char* rows, const PredictionScores& scores) {
  if (scores.accuracy) return fmt::format(", {} accuracy {:.4f}", rows, *scores.accuracy);
  return scores.rmse ? fmt::format(", {} RMSE {:.5g}", rows, *scores.rmse) : "";
}

std::string describe(const MemberReport& member, int ranks) {
  std::string state = member.finished ? "finished" : "stopped";
  if (ranks > 1) state += fmt::format(" on rank {}", member.rank);
  return fmt::format("member {}: {}{}{}", member.number, member.rank < 0 ? "resumed" : state,
                     describe("test", member.scores.test),
                     describe("out-of-bag", member.scores.out_of_bag));
}

}  // namespace

Collector::Collector(const Members& members, const MemberFolder& folder, std::int64_t saved)
    : members_(members),
      folder_(folder),
      test_votes_(members.test_rows(), members.options().voting),
      out_of_bag_votes_(members.train_rows(), members.options().voting),
      result_{.ensemble = {.info = members.info(), .voting = members.options().voting}},
      progress_({"bag", (members.options().members - saved) * members.steps(), "steps",
                 members.learner().fit.show_progress}) {}

void Collector::take_over(const Report& saved) {
  model_format::naming(member_file(members_.options().folder, saved.member), [&] { admit(saved); });
}

void Collector::admit(const Report& trained) {
  const MemberReport report{.number = trained.member,
                            .rank = trained.rank,
                            .finished = trained.kind == Report::Kind::finished,
                            .history = history_from(trained.history)};
  nn::Model model = model_format::model_with(trained.tensors, members_.learner().model, {});
  waiting_.emplace(trained.member, Entry{report, std::move(model)});
}

void Collector::take(Report report) {
  if (report.kind != Report::Kind::predictions) {
    if (report.kind == Report::Kind::finished) folder_.save(report);
    admit(report);
    ++trained_;
    return;
  }
  Entry& entry = waiting_.at(report.member);
  const Answers& answers = entry.answers.emplace(Answers::from(std::move(report), members_.info()));
  entry.report.scores = {score(answers.test), score(answers.out_of_bag)};
  progress_.note(describe(entry.report, members_.options().ranks.size()));
  while (!waiting_.empty() && waiting_.begin()->first == std::ssize(result_.members) &&
         waiting_.begin()->second.answers) {
    count_first();
  }
}

void Collector::count_first() {
  Entry entry = std::move(waiting_.extract(waiting_.begin()).mapped());
  const auto [test, out_of_bag, rows] = entry.answers.value_or(Answers());
  if (test.values.defined()) test_votes_.add(test);
  if (out_of_bag.values.defined()) out_of_bag_votes_.add(out_of_bag, rows);
  result_.test = test_votes_.mean();
  result_.out_of_bag = out_of_bag_votes_.mean();
  result_.scores = entry.report.ensemble_scores = {score(result_.test), score(result_.out_of_bag)};
  result_.members.push_back(std::move(entry.report));
  result_.ensemble.members.push_back(std::move(entry.model));
}

void Collector::show_progress(std::int64_t steps) {
  progress_.update(trained_ * members_.steps() + steps);
}

BaggingResult Collector::finish() {
  while (!waiting_.empty()) count_first();  // those after a gap that the time limit left
  return std::move(result_);
}

}  // namespace reel::bagging
