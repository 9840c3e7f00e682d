#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "reel/autograd/ops.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/layers.h"
#include "reel/report/graph.h"
#include "reel/report/observer.h"

#include "event_reader.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel {
namespace {

using ::testing::ElementsAre;
using testing::fails_with;
using testing::Message;

TEST(TensorBoard, TheTestsReaderKnowsTheFormat) {
  using namespace std::string_view_literals;
  EXPECT_EQ(testing::masked_crc("123456789"), 0xC78AB0E5);
  const auto events = testing::parse_events(
      "\x18\0\0\0\0\0\0\0\xa3\x7f\x4b\x22\x09\xa6\x7e\x70\xfb\x82\x2d\xd8\x41\x1a\x0d"
      "brain.Event:2\xbc\x55\x49\x8c"sv);
  EXPECT_EQ(events.at(0).text(3), "brain.Event:2");
}

// "step tag value" for a scalar, "step tag" for a histogram, and "graph".
std::vector<std::string> contents_of(const std::filesystem::path& folder) {
  std::vector<std::string> lines;
  for (const Message& event : testing::read_events(folder)) {
    if (event.has(4)) lines.emplace_back("graph");
    if (!event.has(5)) continue;
    const Message value = event.message(5).message(1);
    lines.push_back(fmt::format("{} {}", event.integer(2), value.text(1)));
    if (value.has(2)) lines.back() += fmt::format(" {}", testing::from_bytes<float>(value.text(2)));
  }
  return lines;
}

nn::Model model_with(const Tensor& weights) {
  const auto build = [&](const nn::Scope& scope) {
    const Parameter w =
        scope.parameter("w", weights.shape(), [=](const Shape&, RandomStream) { return weights; });
    return [w](const Var& x) { return x * w; };
  };
  return nn::Model(build, {.dtype = weights.dtype()});
}

Message histogram_of(const Tensor& weights) {
  const testing::TempFolder folder;
  Observer("", folder.path()).record_weights(1, model_with(weights));
  return testing::read_events(folder.path()).back().message(5).message(1).message(5);
}

TEST(TensorBoard, GetsScalars) {
  const testing::TempFolder folder;
  Observer observer("", folder / "runs/first");
  observer.record(0, "loss", 0);
  observer.flush();
  observer.record(1LL << 40, "loss", 0.25);
  observer.flush();
  EXPECT_THAT(contents_of(folder / "runs/first"),
              ElementsAre("0 loss 0", "1099511627776 loss 0.25"));
  const Message first = testing::read_events(folder / "runs/first").at(0);
  EXPECT_EQ(first.text(3), "brain.Event:2");
  EXPECT_GT(first.real(1), 1e9);
}

TEST(TensorBoard, GetsHistogramsOfFiniteWeights) {
  const Message some = histogram_of(Tensor::from<float>({-1, NAN, 0.25, 0.25, 5, HUGE_VALF}));
  EXPECT_THAT((std::array{some.real(1), some.real(2), some.real(3), some.real(4), some.real(5)}),
              ElementsAre(-1, 5, 4, 4.5, 26.125));
  std::vector<double> expected(60);  // each 0.1 wide
  expected[0] = expected[59] = 1;
  expected[12] = 2;
  EXPECT_EQ(some.reals(7), expected);
  EXPECT_NEAR(some.reals(6).at(12), 0.3, 1e-12);
  EXPECT_EQ(some.reals(6).back(), 5);

  EXPECT_THAT(histogram_of(ones({3})).reals(7), ElementsAre(3));
  EXPECT_EQ(histogram_of(Tensor::from<double>({-1.7e308, 1.7e308})).reals(6).at(29), 0);

  const testing::TempFolder folder;
  Observer observer("", folder.path());
  observer.record_weights(1, model_with(full({2}, NAN)));
  observer.record_weights(2, model_with(ones({2})));
  EXPECT_THAT(contents_of(folder.path()), ElementsAre("2 weights/w"));
  EXPECT_THAT([&] { observer.record_weights(2, model_with(ones({2}))); }, fails_with("must rise"));
}

TEST(TensorBoard, SamplesAllOfALargeTensor) {
  std::vector<float> ramp(1'000'000);
  std::iota(ramp.begin(), ramp.end(), 0.0F);
  const Message histogram = histogram_of(Tensor::from(ramp));
  const std::vector<double> buckets = histogram.reals(7);
  EXPECT_EQ(histogram.real(2), 999'999);
  EXPECT_NEAR(std::reduce(buckets.begin(), buckets.end()), 1e6, 1e-3);
  EXPECT_NEAR(histogram.real(4) / histogram.real(3), 5e5, 1e3);
}

TEST(TensorBoard, GetsTheGraph) {
  const testing::TempFolder folder;
  const nn::Model model([](const nn::Scope& scope) {
    return [layer = nn::Linear(scope / 0, 4, 4, {.bias = false})](const Var& x) {
      return sum(layer(layer(x)));
    };
  });
  Observer observer("", folder.path());
  observer.record_graph(Graph(model, zeros({2, 4})));
  observer.flush();

  std::vector<std::string> nodes;
  for (const std::string& bytes : testing::read_events(folder.path()).back().message(4).all(1)) {
    const Message node(bytes);
    EXPECT_EQ(node.message(5).text(1), "_output_shapes");
    Shape shape;
    for (const std::string& dim : node.message(5).message(2).message(1).message(7).all(2)) {
      shape.push_back(Message(dim).integer(1));
    }
    nodes.push_back(fmt::format("{} = {}{}({})", node.text(1), node.text(2), to_string(shape),
                                fmt::join(node.all(3), ", ")));
  }
  EXPECT_THAT(nodes,
              ElementsAre("input = Input[2, 4]()", "0_Linear/weight = Parameter[4, 4]()",
                          "0_Linear/linear = linear[2, 4](input, 0_Linear/weight)",
                          "0_Linear/linear_1 = linear[2, 4](0_Linear/linear, 0_Linear/weight)",
                          "sum = sum[](0_Linear/linear_1)", "output = Output[](sum)"));
}

class Resuming : public ::testing::Test {
 protected:
  Observer start() const {
    Observer observer(folder / "metrics.csv", events);
    observer.record_graph(Graph(model, zeros({1})));
    return observer;
  }

  // Takes a checkpoint at step 2, and goes on to step 4.
  std::string run_past_a_checkpoint() const {
    Observer observer = start();
    std::string history;
    for (int step = 1; step <= 4; ++step) {
      observer.record(step, step < 4 ? "loss" : "late", step);
      if (step % 2 == 0) observer.record_weights(step, model);
      if (step == 2) history = observer.history();
    }
    observer.flush();
    return history;
  }

  testing::TempFolder folder;
  std::filesystem::path events = folder / "tensorboard";
  nn::Model model = model_with(ones({1}));
};

TEST_F(Resuming, ShowsEachStepOnceWhereverTheKillCame) {
  const auto file_size = [&] {
    return std::filesystem::file_size(*testing::event_files(events).begin());
  };
  const std::string history = run_past_a_checkpoint();
  for (auto size = static_cast<std::int64_t>(file_size()); size >= 0; size -= 61) {
    run_past_a_checkpoint();
    std::filesystem::resize_file(*testing::event_files(events).begin(), size);
    Observer observer = start();
    observer.restore(history);
    observer.record(3, "loss", 30);
    observer.flush();

    EXPECT_EQ(folder.read("metrics.csv"), "step,loss\n1,1\n2,2\n3,30\n");
    std::vector<std::string> found = contents_of(events);
    if (const auto cut = std::ranges::find(found, "2 weights/w"); cut != found.end())
      found.erase(cut);
    EXPECT_THAT(found, ElementsAre("graph", "1 loss 1", "2 loss 2", "3 loss 30")) << size;
  }
}

TEST_F(Resuming, KeepsEarlierHistogramsAndTellsTensorBoardWhereItStarts) {
  start().restore(run_past_a_checkpoint());
  EXPECT_THAT(contents_of(events), ElementsAre("graph", "1 loss 1", "2 loss 2", "2 weights/w"));

  Observer observer = start();
  observer.restore(run_past_a_checkpoint());
  observer.record_weights(4, model);
  const std::vector<Message> all = testing::read_events(events);
  const Message& restart = all.at(all.size() - 2);
  EXPECT_EQ(restart.message(7).integer(1), 1);
  EXPECT_EQ(restart.integer(2), 3);
}

TEST_F(Resuming, ANewRunReplacesOnlyReelsFilesAndOnlyWithValues) {
  run_past_a_checkpoint();
  const std::string before = folder.read("metrics.csv");
  const auto foreign = folder.write("tensorboard/events.out.tfevents.1.somehost", "");
  Observer observer = start();
  observer.flush();
  EXPECT_EQ(folder.read("metrics.csv"), before);
  EXPECT_EQ(testing::event_files(events).size(), 3U);

  observer.record(1, "loss", 7);
  observer.flush();
  ASSERT_TRUE(std::filesystem::remove(foreign));
  EXPECT_THAT(contents_of(events), ElementsAre("graph", "1 loss 7"));
}

}  // namespace
}  // namespace reel
