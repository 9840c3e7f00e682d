// Graphs, TensorBoard's event files and profiles.
#include <cmath>
#include <numeric>
#include <thread>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "reel/autograd/ops.h"
#include "reel/autograd/tape.h"
#include "reel/core/context.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/description.h"
#include "reel/nn/layers.h"
#include "reel/train/fit.h"
#include "reel/train/graph.h"
#include "reel/train/observer.h"
#include "reel/train/profiler.h"

#include "event_reader.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using testing::Message;
using ::testing::Not;
using ::testing::UnorderedElementsAre;
using Phase = Profiler::Phase;

Var twice(const Var& x) {
  const Var y = Var(x.value()) * 2;
  return record("twice", y.value(), {x}, [](const Tensor& dy, std::span<const Gradient> inputs) {
    inputs[0].add((Var(dy) * 2).value());
  });
}

struct Block {
  nn::Linear first, second;
  explicit Block(const nn::Scope& scope)
      : first(scope / "first", 4, 3, {.bias = false}),
        second(scope / "second", 3, 4, {.bias = false}) {}
  Var operator()(const Var& x) const { return x + second(twice(first(x))); }
};

// "layer:op[shape](inputs)" for each op and for the output.
std::vector<std::string> ops_of(const Graph& graph) {
  std::vector<std::string> lines;
  for (const Graph::Node& node : graph.nodes()) {
    if (node.inputs.empty()) continue;
    std::vector<std::string> inputs;
    for (const std::int64_t input : node.inputs) {
      const Graph::Node& source = graph.nodes().at(input);
      inputs.push_back(source.kind == Graph::Kind::frozen ? "frozen " + source.name : source.name);
    }
    lines.push_back(fmt::format("{}:{}{}({})", node.layer, node.name, to_string(node.shape),
                                fmt::join(inputs, ", ")));
  }
  return lines;
}

TEST(Graph, FollowsStructsUsersOpsResidualsAndFrozenLayers) {
  nn::Model model([](const nn::Scope& scope) { return Block(scope / "block"); });
  model.freeze("block.first");
  EXPECT_THAT(ops_of(Graph(model, zeros({5, 4}))),
              ElementsAre("block.first:linear[5, 3](input, frozen block.first.weight)",
                          "block:twice[5, 3](linear)",
                          "block.second:linear[5, 4](twice, block.second.weight)",
                          ":add[5, 4](input, linear)", ":output[5, 4](add)"));
}

TEST(Graph, TellsViewsOfOneTensorApart) {
  const nn::Model model([](const nn::Scope& scope) {
    const Parameter gain = (scope / "gate").parameter("gain", {2}, nn::init::constant(1));
    const Parameter unused = scope.parameter("unused", {2}, nn::init::constant(1));
    return [gain](const Var& x) {
      const Var left = slice(x, 1, 0, 2);
      const Var right = slice(x, 1, 2, 4);
      return left * gain - right + ones({2}, x.value().options());
    };
  });
  const Graph graph(model, zeros({3, 4}));
  std::vector<std::string> nodes;
  for (const Graph::Node& node : graph.nodes()) {
    nodes.push_back(fmt::format("{}:{}({})", node.layer, node.name, fmt::join(node.inputs, ", ")));
  }
  EXPECT_THAT(
      nodes, ElementsAre(":input()", "gate:gate.gain()", ":slice(0)", ":slice(0)", "gate:mul(2, 1)",
                         ":sub(4, 3)", ":constant()", ":add(5, 6)", ":output(7)"));
}

TEST(Graph, LeavesTheModelAndTheContextAsTheyWere) {
  Context context;
  const nn::Model model = nn::build_model({"linear(3) batchnorm", {4}});
  Tape tape;
  const Var loss = sum(model(uniform({6, 4}, 0, 1, RandomStream(1))));
  const Tensor batch = zeros({6, 4});
  const std::vector<float> mean = model.state_dict().at("1.running_mean").to_vector();
  const std::int64_t peak = context.memory().peak;

  EXPECT_EQ(Graph(model, batch).nodes().back().shape, Shape({6, 3}));
  EXPECT_EQ(context.memory().peak, peak);
  EXPECT_THAT([&] { Graph(model, zeros({6, 5})); }, fails_with("linear", "[6, 5]"));
  EXPECT_EQ(model.device(), Device::cpu());
  EXPECT_EQ(model.state_dict().at("1.running_mean").to_vector(), mean);
  tape.backward(loss);
  EXPECT_TRUE(model.parameters()[0].has_grad());
}

TEST(Graph, DotGroupsByLayerAndKeepsNamesAsText) {
  const nn::Model words = nn::build_model({"residual[linear(4) relu] softmax", {4}});
  const std::string dot = Graph(words, zeros({2, 4})).dot();
  for (const char* part : {"subgraph cluster0 {\n    label=<0: residual>;", ">0.0: linear relu<",
                           ">0.0.weight [4, 4]<", "<b>softmax</b><br/>[2, 4]",
                           "n0 -> n3;\n  n0 -> n4;\n  n3 -> n4;\n"}) {
    EXPECT_THAT(dot, HasSubstr(part));
  }
  const nn::Model odd([](const nn::Scope& scope) { return nn::Linear(scope / "<b>\\N&", 4, 1); });
  EXPECT_THAT(Graph(odd, zeros({2, 4})).dot(), HasSubstr(R"(>&lt;b&gt;\\N&amp;: Linear<)"));
}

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
