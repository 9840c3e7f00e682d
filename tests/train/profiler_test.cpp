#include "reel/report/profiler.h"

#include <thread>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "reel/kernels/tensors.h"
#include "reel/report/graph.h"
#include "reel/train/fit.h"

#include "block.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel {
namespace {

using testing::Block;
using ::testing::Contains;
using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::UnorderedElementsAre;
using Phase = Profiler::Phase;

void take_step(const nn::Model& model, const Tensor& x) {
  Tape tape;
  tape.backward(sum(model(x)));
}

std::vector<std::string> calls_in(const Profiler& profiler, Phase phase) {
  std::vector<std::string> lines;
  for (const Profiler::Row& row : profiler.rows()) {
    if (row.phase == phase) lines.push_back(fmt::format("{} {}", row.name, row.calls));
  }
  return lines;
}

TEST(Profiler, CountsTheOpsOfItsThreadForwardAndBackward) {
  const nn::Model model([](const nn::Scope& scope) { return Block(scope); });
  const Tensor x = ones({8, 4});
  Profiler profiler;
  for (int step = 0; step < 3; ++step) take_step(model, x);
  std::thread([&] { model(x); }).join();
  const Graph dry_run(model, x);
  profiler.stop();
  take_step(model, x);

  EXPECT_THAT(calls_in(profiler, Phase::forward), IsSupersetOf({"linear 6", "add 3", "sum 3"}));
  EXPECT_THAT(calls_in(profiler, Phase::backward),
              UnorderedElementsAre("linear 6", "twice 3", "add 3", "sum 3"));
  EXPECT_THAT(calls_in(profiler, Phase::other), Contains("Fill 3"));  // the loss's gradient
  EXPECT_EQ(profiler.rows().back().phase, Phase::unaccounted);
  for (const Profiler::Row& row : profiler.rows()) EXPECT_GE(row.seconds, 0) << row.name;
  EXPECT_THAT(profiler.table(),
              ::testing::ContainsRegex("\nbackward +twice +3 .*\ntotal .* 100.0%"));
}

TEST(Profiler, SectionsTakeInTheirOpsButNotOtherSections) {
  const nn::Model model([](const nn::Scope& scope) { return Block(scope); });
  const Tensor x = ones({8, 4});
  std::optional<ProfileSection> earlier(std::in_place, "earlier");
  Profiler profiler;
  earlier.reset();
  const ProfileSection outer("outer");
  for (int step = 0; step < 2; ++step) {
    const ProfileSection inner("inner");
    take_step(model, x);
  }
  profiler.stop();

  EXPECT_THAT(calls_in(profiler, Phase::other), UnorderedElementsAre("outer 1", "inner 2"));
  EXPECT_EQ(profiler.rows().size(), 3U);
  EXPECT_GE(profiler.rows().back().seconds, 0);  // nothing was counted twice
}

TEST(Profiler, SeesThePartsOfFit) {
  nn::Model model([](const nn::Scope& scope) { return Block(scope); });
  nn::Sgd optimizer(model.parameters(), {.lr = 0.001});
  const TensorDataset data(ones({6, 4}), ones({6, 4}));
  const Loss loss = [](const Var& y, const Var& target) { return mean(square(y - target)); };
  const auto score = [&](const nn::Model&) {
    return Scores{{"loss", mean_loss(model, loss, data)}};
  };
  const Profiler profiler;
  fit(model, optimizer, loss, data, {.batch_size = 2, .epochs = 2, .evaluate = score});
  EXPECT_THAT(calls_in(profiler, Phase::other),
              IsSupersetOf({"optimizer 6", "data 8", "evaluation 2"}));
  EXPECT_THAT(calls_in(profiler, Phase::forward), Contains("linear 12"));
}

TEST(Profiler, GoesOnAfterAnErrorInBackward) {
  Profiler profiler;
  EXPECT_THAT([] { Profiler(); }, fails_with("has one already"));
  const Var x = Parameter(ones({}));
  Tape tape;
  const Var y = record("broken", ones({}), {x}, [](const Tensor&, auto) { throw Error("no"); });
  EXPECT_THROW(tape.backward(y), Error);
  relu(x);
  EXPECT_THAT(calls_in(profiler, Phase::backward), ElementsAre("broken 1"));
  EXPECT_THAT(calls_in(profiler, Phase::forward), Contains("relu 1"));
}

TEST(Profiler, TheTraceIsBoundedAndTheTableIsNot) {
  const testing::TempFolder folder;
  const Tensor x = ones({4});
  Profiler profiler({.trace_events = 3});
  {
    const ProfileSection section("a \"b\"");
    relu(x);
  }
  for (int i = 0; i < 10; ++i) sigmoid(x);
  profiler.save_trace(folder / "trace.json");

  const std::string trace = folder.read("trace.json");
  EXPECT_THAT(trace, ::testing::ContainsRegex(R"("name":"a \\"b\\"","cat":"section","ph":"X".*)"
                                              R"("name":"relu","cat":"forward".*"cat":"kernel".*)"
                                              R"("dropped_events":20)"));
  EXPECT_THAT(profiler.table(), HasSubstr("first 3 events of 23"));
  EXPECT_THAT(trace, Not(HasSubstr("sigmoid")));
  EXPECT_THAT(calls_in(profiler, Phase::forward), ElementsAre("sigmoid 10"));
}

}  // namespace
}  // namespace reel
