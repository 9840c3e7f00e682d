// The suite OnRanks also runs under mpiexec. The suite Threaded keeps clear of OpenMP's teams, so
// ThreadSanitizer can judge it.
#include "reel/bag/bagging.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <numeric>
#include <set>
#include <thread>

#include <gmock/gmock.h>

#include "reel/autograd/functional.h"
#include "reel/core/context.h"
#include "reel/data/subset.h"
#include "reel/io/safetensors.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/layers.h"

#include "support/errors.h"
#include "support/temp_folder.h"
#include "workers.h"

namespace reel::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Pointwise;
using Rows = std::vector<std::int64_t>;

// Three classes that overlap. A row's first input is its number in thousandths.
TensorDataset blobs(std::int64_t rows, std::uint64_t seed) {
  RandomSequence random((RandomStream(seed)));
  std::vector<float> x;
  Rows y;
  for (std::int64_t row = 0; row < rows; ++row) {
    y.push_back(row % 3);
    x.push_back(float(row) / 1000);
    for (int i = 0; i < 3; ++i) x.push_back(float((i == row % 3 ? 1 : 0) + 1.3 * random.uniform()));
  }
  return {Tensor::from(x, {rows, 4}), Tensor::from(y)};
}

Learner learner_of(const std::string& text, std::int64_t inputs = 4) {
  const nn::Description description{text, {inputs}};
  return {
      .model = [=](nn::ModelOptions options) { return build_model(description, options); },
      .optimizer = [](const nn::Model& model) { return nn::Sgd(model.parameters(), {.lr = 0.3}); },
      .loss = cross_entropy,
      .fit = {.batch_size = 16, .epochs = 3, .seed = 7},
      .info = {description}};
}

class Bagging : public ::testing::Test {
 protected:
  BaggingResult run(const BaggingOptions& options, int threads = 1) const {
    const Context context({.threads = threads});
    return bag(learner, train, &test, options);
  }
  std::string file_of(const BaggingResult& result) const {
    save_ensemble(folder / "ensemble", result.ensemble);
    return folder.read("ensemble");
  }
  // The file, and every figure.
  std::string all_of(const BaggingResult& result) const {
    return file_of(result) + members_csv(result) + history_csv(result) + to_csv(result.test);
  }
  std::int64_t saved_members() const {
    return std::ranges::count(std::filesystem::directory_iterator(members), ".safetensors",
                              [](const auto& entry) { return entry.path().extension(); });
  }

  const TensorDataset train = blobs(120, 1), test = blobs(60, 2);
  Learner learner = learner_of("linear(8) relu dropout(0.1) linear(3)");
  const TempFolder folder;
  const std::filesystem::path members = folder / "members";
};
using Threaded = Bagging;
using OnRanks = Bagging;

TEST_F(Bagging, ABagIsOneFixedDrawWithRepeats) {
  const Rows bag = bootstrap_sample(10'000, 10'000, 0, 3);
  EXPECT_EQ(bag.size(), 10'000);
  EXPECT_NEAR(1 - double(std::set(bag.begin(), bag.end()).size()) / 10'000, 0.368, 0.01);
  EXPECT_EQ(bag, bootstrap_sample(10'000, 10'000, 0, 3));
  EXPECT_NE(bag, bootstrap_sample(10'000, 10'000, 0, 4));
  EXPECT_NE(bag, bootstrap_sample(10'000, 10'000, 1, 3));
}

TEST_F(Bagging, AMemberSeesItsBagInEveryEpochAndNothingElse) {
  Rows seen;
  learner.model = [&](nn::ModelOptions options) {
    const auto build = [&](const nn::Scope& scope) -> nn::Layer {
      return [&, scope, linear = nn::Linear(scope, 4, 3)](const Var& x) {
        if (scope.training()) {  // in a dry run this fails, which must do no harm
          for (const float first : x.value().select(1, 0).to_vector()) {
            seen.push_back(std::lround(first * 1000));
          }
        }
        return linear(x);
      };
    };
    return nn::Model(build, options);
  };
  run({.members = 1, .bag_size = 150});
  ASSERT_EQ(seen.size(), 3 * 150);
  const Rows bag = bootstrap_sample(120, 150, 7, 0);
  for (int epoch = 0; epoch < 3; ++epoch) {
    EXPECT_TRUE(std::ranges::is_permutation(std::span(seen).subspan(epoch * 150L, 150), bag));
  }
}

void add_vote(Voting voting, const nn::Model& member, const Dataset& data, std::int64_t row,
              double* sums) {
  const auto shares = softmax(member(data.batch({&row, 1}).x)).value().to_vector<double>();
  for (int i = 0; i < 3; ++i) {
    sums[i] += voting == Voting::soft ? shares[i] : shares[i] == std::ranges::max(shares);
  }
}

TEST_F(Bagging, VotesAreThoseOfTheMembersAndOutOfBagOnesOfThoseThatDidNotDrawTheRow) {
  for (const Voting voting : {Voting::soft, Voting::hard}) {
    const BaggingResult result = run({.members = 3, .voting = voting});
    std::vector<double> on_test(60UL * 3);
    std::vector<double> on_train(120UL * 3);
    std::vector<double> voters(120);
    for (int member = 0; member < 3; ++member) {
      const nn::Model& model = result.ensemble.members[member];
      const Rows bag = bootstrap_sample(120, 120, 7, member);
      for (std::int64_t row = 0; row < 120; ++row) {
        if (row < 60) add_vote(voting, model, test, row, &on_test[3 * row]);
        if (std::ranges::count(bag, row) > 0) continue;
        add_vote(voting, model, train, row, &on_train[3 * row]);
        ++voters[row];
      }
    }
    std::vector<double> out_of_bag;
    double right = 0;
    for (std::int64_t row = 0; row < 120; ++row) {
      const std::span sums(&on_train[3 * row], voters[row] > 0 ? 3 : 0);
      for (const double sum : sums) out_of_bag.push_back(sum / voters[row]);
      if (!sums.empty()) right += std::ranges::max_element(sums) - sums.begin() == row % 3;
    }
    for (double& sum : on_test) sum /= 3;
    const auto near = ::testing::DoubleNear(1e-6);
    EXPECT_THAT(result.test.values.to_vector<double>(), Pointwise(near, on_test));
    EXPECT_THAT(result.out_of_bag.values.to_vector<double>(), Pointwise(near, out_of_bag));
    EXPECT_EQ(result.scores.out_of_bag.accuracy, right / (double(out_of_bag.size()) / 3));
    EXPECT_GT(result.scores.test.accuracy, 0.8);
    EXPECT_EQ(result.members[0].ensemble_scores.test.accuracy,
              result.members[0].scores.test.accuracy);

    file_of(result);
    EXPECT_EQ(to_csv(predict(load_ensemble(folder / "ensemble"), test)), to_csv(result.test));
  }
}

TEST_F(Bagging, AveragesQuantitiesWithAModelThatHasNoDescription) {
  const Tensor x = uniform({100, 2}, -1, 1, RandomStream(0));
  const TensorDataset line(x, (Var(x.slice(1, 0, 1)) * 2.0 + 1.0).value());
  learner.info = {};
  learner.loss = mse_loss;
  learner.model = [](nn::ModelOptions options) {
    return nn::Model([](const nn::Scope& scope) { return nn::Linear(scope, 2, 1); }, options);
  };
  const BaggingResult result = bag(learner, line, nullptr, {.members = 3, .voting = Voting::hard});
  EXPECT_LT(result.scores.out_of_bag.rmse.value_or(1), 0.05);
  EXPECT_EQ(result.scores.test.labelled_rows, 0);
  EXPECT_THAT(members_csv(result), ::testing::StartsWith("member,test_rmse,oob_rmse,"));

  file_of(result);
  EXPECT_THAT([&] { load_ensemble(folder / "ensemble"); }, fails_with("no description"));
  EXPECT_LT(score(predict(load_ensemble(folder / "ensemble", learner.model), line)).rmse, 0.05);
}

TEST_F(Threaded, GivesTheSameBitsOnAnyCores) {
  const std::string alone = all_of(run({.members = 5}));
  for (const int threads : {2, 3, 4, 7}) {
    EXPECT_EQ(all_of(run({.members = 5, .folder = members, .overwrite = true}, threads)), alone);
  }
}

TEST_F(Bagging, SpareCoresGoToTheKernelsOnEitherBackEndAndChangeNoBit) {
  learner = learner_of("linear(300) relu linear(300) relu linear(3)");
  learner.fit = {.batch_size = 120, .epochs = 2};
  std::atomic<int> fewest = 0;
  learner.loss = [&](const Var& logits, const Var& target) {
    if (!logits.device().is_dry_run() && Context::current().threads() < 2) ++fewest;
    return cross_entropy(logits, target);
  };
  const std::string alone = all_of(run({.members = 2}));
  for (const BaggingBackend backend : {BaggingBackend::threads, BaggingBackend::openmp}) {
    EXPECT_EQ(all_of(run({.members = 2, .backend = backend}, 2)), alone);
    fewest = 0;
    EXPECT_EQ(all_of(run({.members = 2, .backend = backend}, 4)), alone);
    EXPECT_EQ(fewest, 0);
  }
}

TEST_F(Threaded, TheRemainderJoinsTheFirstRound) {
  const auto hands = [](std::int64_t count, const std::vector<bagging::Capacity>& ranks) {
    Rows numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return bagging::first_round(numbers, ranks);
  };
  EXPECT_THAT(hands(16, {{2, 1}}), ElementsAre(Rows{0, 1}));
  EXPECT_THAT(hands(15, {{2, 1}}), ElementsAre(Rows{0, 1, 2}));
  EXPECT_THAT(hands(7, {{4, 2}}), ElementsAre(Rows{0, 1, 2, 3}));
  EXPECT_THAT(hands(7, {{3, 2}, {2, 1}}), ElementsAre(Rows{0, 2, 4, 5}, Rows{1, 3, 6}));
  EXPECT_THAT(hands(2, {{4, 3}, {4, 3}, {4, 3}}), ElementsAre(Rows{0}, Rows{1}, Rows{}));
}

TEST_F(Threaded, WorkersTakeTurnsOnTooFewCoresAndInheritThoseOfOthers) {
  bagging::Cores cores(2, 3);
  std::atomic<int> started = 0;
  std::atomic<int> running = 0;
  std::atomic<int> crowded = 0;
  bagging::run_workers(BaggingBackend::threads, 3, false, [&](int worker) {
    bagging::Cores::CoreLease lease(cores, worker);
    ++started;
    // The third starts only if another makes way, and worker 0 ends only when it has both cores.
    while (lease.threads() < (worker == 0 ? 2 : 1) || started < 3) {
      if (++running > 2) ++crowded;
      std::this_thread::yield();
      --running;
    }
  });
  EXPECT_EQ(crowded, 0);
}

TEST_F(Threaded, AMemoryLimitMeansFewerMembersAtOnce) {
  std::mutex mutex;
  std::set<std::thread::id> workers;
  learner.loss = [&](const Var& logits, const Var& target) {
    const std::scoped_lock lock(mutex);
    if (!logits.device().is_dry_run()) workers.insert(std::this_thread::get_id());
    return cross_entropy(logits, target);
  };
  const auto within = [&](std::int64_t limit) {
    const Context context({.threads = 2, .memory_limit = limit});
    workers.clear();
    return file_of(bag(learner, train, &test, {.members = 4}));
  };
  std::int64_t needed = 0;
  try {
    within(1000);
  } catch (const OutOfMemory& error) {
    needed = error.needed_bytes();
  }
  const std::string ample = within(3 * needed);
  EXPECT_EQ(workers.size(), 2);
  EXPECT_EQ(within(needed), ample);
  EXPECT_EQ(workers.size(), 1);
}

TEST_F(Threaded, AnInterruptedRunResumesAndALargerOneAddsMembers) {
  const std::string unbroken = all_of(run({.members = 6}));
  std::atomic<int> steps = 0;
  learner.loss = [&](const Var& logits, const Var& target) {
    ++steps;
    return cross_entropy(logits, target);
  };
  learner.fit.interrupted = [&] { return steps > 80; };  // a member takes 27
  EXPECT_THAT([&] { run({.members = 4, .folder = members}, 2); }, fails_with("interrupted"));
  const std::int64_t saved = saved_members();
  EXPECT_THAT(saved, ::testing::AnyOf(1, 2));

  learner.fit.interrupted = {};
  EXPECT_THAT([&] { run({.members = 4, .folder = members}); }, fails_with("holds members already"));
  const auto resumed = [&](std::int64_t count) {
    const BaggingResult result = run({.members = count, .folder = members, .resume = true}, 2);
    EXPECT_EQ(all_of(result) == unbroken, count == 6);
    return std::ranges::count(result.members, -1, &MemberReport::rank);
  };
  EXPECT_EQ(resumed(4), saved);
  EXPECT_EQ(resumed(6), 4);
  EXPECT_EQ(resumed(3), 3);
  EXPECT_EQ(resumed(6), 6);
}

TEST_F(Threaded, AnInterruptionDoesNotWaitForTheSavedMembersToBeRead) {
  run({.members = 2, .folder = members});
  std::filesystem::resize_file(members / "001.safetensors", 10);
  learner.fit.interrupted = [] { return true; };
  EXPECT_THAT([&] { run({.members = 2, .folder = members, .resume = true}); },
              fails_with("interrupted"));
}

TEST_F(Threaded, MembersThatStopEarlyVoteAndGoOnFromTheirCheckpoints) {
  const std::string unbroken = all_of(run({.members = 3}));
  learner.fit.stop_after_epochs = 1;
  const BaggingResult early = run({.members = 3, .folder = members}, 2);
  EXPECT_THAT(early.members, Each(::testing::Field(&MemberReport::finished, false)));
  EXPECT_EQ(saved_members(), 0);
  learner.fit.stop_after_epochs = 0;
  EXPECT_EQ(all_of(run({.members = 3, .folder = members, .resume = true}, 2)), unbroken);
  EXPECT_FALSE(exists(members / "000.checkpoint"));

  learner.fit.time_limit_seconds = 1e-6;
  EXPECT_EQ(run({.members = 4}, 2).members.size(), 2);
}

TEST_F(Threaded, AMemberThatFailsIsNamedAndCostsNoOther) {
  learner.model = [make = learner.model](nn::ModelOptions options) {
    nn::Model model = make(options);
    const bool is_third = options.seed == (RandomStream(7) / "member" / 2).key();
    if (is_third) fill(model.state_dict().begin()->second, NAN);
    return model;
  };
  EXPECT_THAT([&] { run({.members = 4, .folder = members}); }, fails_with("member 2: ", "nan"));
  EXPECT_EQ(saved_members(), 2);
  EXPECT_THAT([&] { run({.members = 4}, 3); }, fails_with("member 2: "));
}

TEST_F(Bagging, RefusesToMixMembersOfOtherSettings) {
  run({.members = 2, .folder = members});
  const BaggingOptions again{.members = 3, .folder = members, .resume = true};
  EXPECT_THAT([&] { bag(learner, test, nullptr, again); }, fails_with("000.safe", "training data"));
  learner.fit.epochs = 4;
  EXPECT_THAT([&] { run(again); }, fails_with("total_steps was 24, and is now 32"));
  learner.fit.epochs = 3;
  folder.write("members/001.safetensors", "");
  EXPECT_THAT([&] { run(again); }, fails_with("001.safetensors", "remove the file"));

  folder.write("members/notes.txt", "mine");
  const std::string earlier = folder.read("members/000.safetensors");
  learner.fit.interrupted = [] { return true; };
  EXPECT_THAT([&] { run({.folder = members, .overwrite = true}); }, fails_with("interrupted"));
  EXPECT_EQ(folder.read("members/000.safetensors"), earlier);
  learner.fit.interrupted = nullptr;
  run({.members = 1, .folder = members, .overwrite = true});
  EXPECT_EQ(saved_members(), 1);
  EXPECT_EQ(folder.read("members/notes.txt"), "mine");
  EXPECT_EQ(load_model(members / "000.safetensors").info.class_names.size(), 3);
}

TEST_F(Bagging, RefusesADamagedOrNewerEnsemble) {
  file_of(run({.members = 2}));
  const auto load_with = [&](const char* key, const char* value) {
    return [=, this] {
      TensorFile file = load_safetensors(folder / "ensemble");
      file.metadata[key] = value;
      save_safetensors(folder / "changed", file);
      load_ensemble(folder / "changed");
    };
  };
  EXPECT_THAT(load_with("reel_ensemble_version", "2"), fails_with("changed", "version 2", "newer"));
  EXPECT_THAT(load_with("members", "1000000000000"), fails_with("no weights for member 2"));
  EXPECT_THAT(load_with("members", "1"), fails_with("members.1.", "belongs to none"));
  EXPECT_THAT(load_with("voting", "loud"), fails_with("voting is 'loud'"));
  EXPECT_THAT([&] { load_model(folder / "ensemble"); }, fails_with("holds an ensemble"));
}

TEST_F(OnRanks, EveryRankTrainsAndTheBitsAreThoseOfOne) {
  const Ranks ranks = Ranks::world();
  for (const int count : {1, 9}) {  // more ranks than members, and fewer
    const BaggingResult result =
        run({.members = count, .folder = members, .overwrite = true, .ranks = ranks},
            1 + ranks.rank() % 2);
    EXPECT_EQ(exists(members), ranks.rank() == 0);  // the ranks share no folder here
    if (ranks.rank() > 0) continue;
    EXPECT_EQ(all_of(result), all_of(run({.members = count})));
    EXPECT_EQ(saved_members(), count);
    std::set<int> trainers;
    for (const MemberReport& member : result.members) trainers.insert(member.rank);
    EXPECT_EQ(trainers.size(), std::min(count, ranks.size()));
  }
}

TEST_F(OnRanks, NoRankWaitsForABusyRankZero) {
  const Ranks ranks = Ranks::world();
  if (ranks.size() == 1) GTEST_SKIP() << "it needs mpiexec";
  // Rank 0's only worker stands still until the others have done all the rest.
  learner.loss = [&](const Var& logits, const Var& target) {
    while (ranks.rank() == 0 && !logits.device().is_dry_run() && saved_members() < 9) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return cross_entropy(logits, target);
  };
  const BaggingResult result = run({.members = 10, .folder = members, .ranks = ranks});
  EXPECT_EQ(std::ranges::count(result.members, 0, &MemberReport::rank), ranks.rank() == 0 ? 1 : 0);
}

}  // namespace
}  // namespace reel::testing
