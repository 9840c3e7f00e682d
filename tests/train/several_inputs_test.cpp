#include <numeric>

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/temp_folder.h"
#include "train/two_towers.h"

namespace reel::testing {
namespace {

using ::testing::FloatNear;
using ::testing::Pointwise;

TEST(SeveralInputs, FitTakesTheStepsOfALoopWrittenByHand) {
  nn::Model model(two_towers);
  nn::Sgd sgd(model.parameters("numbers"), {.lr = 0.05, .momentum = 0.5});
  nn::Adam adam(model.parameters("category"), {.lr = 0.01, .eps = 0.01});
  std::vector<std::int64_t> rows(50);
  std::iota(rows.begin(), rows.end(), 0);
  const Batch all = two_tower_rows(50).batch(rows);
  for (const std::int64_t first : {0, 20, 40}) {
    const Batch batch = all.slice(first, std::min<std::int64_t>(first + 20, 50));
    Tape tape;
    tape.backward(
        two_losses(model.forward({batch.x, batch.more_x[0]}), {batch.y, batch.more_y[0]}));
    sgd.step();
    adam.step();
  }
  const std::vector expected = model.state_dict().at("category.weight").to_vector();
  EXPECT_EQ(fit_two_towers({.batch_size = 20, .shuffle = false}), expected);
  EXPECT_THAT(fit_two_towers({.batch_size = 20, .micro_batch_size = 3, .shuffle = false}),
              Pointwise(FloatNear(1e-6), expected));
}

TEST(SeveralInputs, ResumeBitForBit) {
  const TempFolder folder;
  FitOptions options{.batch_size = 20, .epochs = 4};
  const std::vector expected = fit_two_towers(options);
  options.checkpoint = {.file = folder / "checkpoint", .resume = true};
  options.stop_after_epochs = 1.5;
  EXPECT_NE(fit_two_towers(options), expected);
  options.stop_after_epochs = 0;
  EXPECT_EQ(fit_two_towers(options), expected);
}

TEST(SeveralInputs, TakeTheMemoryThatTheDryRunTold) {
  const auto data = std::make_shared<TensorDataset>(two_tower_rows(50));
  const TrainingJob job{
      .make_model = [](Device device) { return nn::Model(two_towers, {.device = device}); },
      .make_optimizer = [](const nn::Model& model) { return nn::Adam(model.parameters()); },
      .make_loss = [](const nn::Model&) { return two_losses; },
      .options = {.batch_size = 20, .epochs = 2},
      .train = data,
      .test = data,
      .classification = false};
  Context context;
  nn::Model model = job.make_model({});
  EXPECT_TRUE(train(model, job).scores.contains("test_loss"));
  EXPECT_EQ(peak_bytes(job), context.memory().peak);
}

TEST(SeveralInputs, AreRefusedByAModelOrALossThatTakesOne) {
  const TensorDataset data = two_tower_rows(4);
  const nn::Model plain = nn::build_model({"linear(1)", {3}});
  EXPECT_THAT([&] { mean_loss(plain, mse_loss, data); }, fails_with("one input, got 2"));
  EXPECT_THAT([&] { mean_loss(nn::Model(two_towers), mse_loss, data); }, fails_with("got 2 and 2"));
  EXPECT_THAT([] { TensorDataset({.x = ones({3}), .more_x = {ones({2})}}); },
              fails_with("[3] and [2]"));
}

TEST(SeveralInputs, AreMissedWithAnError) {
  const nn::Model model(two_towers);
  EXPECT_THAT([&] { model(ones({2, 3})); }, fails_with("number 1", "only 1"));
}

TEST(SeveralInputs, TellCopiesApartByAllOfThem) {
  const Tensor same = ones({4, 300});
  const Tensor other = Tensor::from(std::vector<float>{1, 2, 1, 3}).view({4, 1});
  EXPECT_THAT(groups_of(TensorDataset({.x = same, .more_x = {other}})),
              ::testing::ElementsAre(0, 1, 0, 3));
  // Repeats of a flag alone would be chance.
  const Tensor image = contiguous(other.expand({4, 300}));
  EXPECT_THAT(groups_of(TensorDataset({.x = ones({4, 1}), .more_x = {image}})),
              ::testing::ElementsAre(0, 1, 0, 3));
}

TEST(SeveralInputs, ShowInAGraphWithTheAttributesOfOps) {
  const Graph graph(nn::Model(two_towers), two_tower_rows(4).empty_batch(4, {}).inputs());
  EXPECT_EQ(std::ranges::count(graph.nodes(), Graph::Kind::input, &Graph::Node::kind), 2);
  EXPECT_EQ(std::ranges::count(graph.nodes(), Graph::Kind::output, &Graph::Node::kind), 2);
  const Graph::Node& last_slice = graph.nodes()[graph.nodes().back().inputs[0]];
  EXPECT_EQ(std::get<std::int64_t>(last_slice.attributes.at("start")), 2);
}

}  // namespace
}  // namespace reel::testing
