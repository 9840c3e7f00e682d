#include "reel/report/graph.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "reel/core/context.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/description.h"

#include "block.h"
#include "support/errors.h"

namespace reel {
namespace {

using testing::Block;
using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::HasSubstr;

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

}  // namespace
}  // namespace reel
