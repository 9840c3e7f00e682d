// What each op says to wrong arguments. Its right results are checked in tests/ops.
#include "reel/autograd/functional.h"
#include "reel/autograd/tape.h"
#include "reel/kernels/tensors.h"

#include "support/errors.h"

namespace reel::testing {
namespace {

using Vars = std::vector<Var>;

Var of(const Shape& shape) { return ones(shape); }

struct Signature {
  std::string name;
  std::vector<Shape> shapes;
  std::function<Var(const Vars&)> op;

  /// Calls the op with right operands, but for number `odd`, which has `options`.
  void call_with_one(std::size_t odd, TensorOptions options) const {
    Vars operands;
    for (const Shape& shape : shapes) {
      operands.emplace_back(ones(shape, operands.size() == odd ? options : TensorOptions{}));
    }
    op(operands);
  }
};

std::vector<Signature> signatures() {
  const Shape matrix = {2, 2};
  const Shape image = {2, 2, 2, 2};
  return {
      {"add", {matrix, matrix}, [](const Vars& v) { return v[0] + v[1]; }},
      {"sub", {matrix, matrix}, [](const Vars& v) { return v[0] - v[1]; }},
      {"mul", {matrix, matrix}, [](const Vars& v) { return v[0] * v[1]; }},
      {"div", {matrix, matrix}, [](const Vars& v) { return v[0] / v[1]; }},
      {"add", {matrix}, [](const Vars& v) { return v[0] + 0.5; }},
      {"mul", {matrix}, [](const Vars& v) { return v[0] * 0.5; }},
      {"sum", {matrix}, [](const Vars& v) { return sum(v[0]); }},
      {"mean", {matrix}, [](const Vars& v) { return mean(v[0], {0}); }},
      {"relu", {matrix}, [](const Vars& v) { return relu(v[0]); }},
      {"sigmoid", {matrix}, [](const Vars& v) { return sigmoid(v[0]); }},
      {"logsigmoid", {matrix}, [](const Vars& v) { return logsigmoid(v[0]); }},
      {"softmax", {matrix}, [](const Vars& v) { return softmax(v[0]); }},
      {"matmul", {matrix, matrix}, [](const Vars& v) { return matmul(v[0], v[1]); }},
      {"linear", {matrix, matrix, {2}}, [](const Vars& v) { return linear(v[0], v[1], v[2]); }},
      {"conv2d", {image, image, {2}}, [](const Vars& v) { return conv2d(v[0], v[1], v[2]); }},
      {"max_pool2d", {image}, [](const Vars& v) { return max_pool2d(v[0], 2); }},
      {"avg_pool2d", {image}, [](const Vars& v) { return avg_pool2d(v[0], 2); }},
      {"batch_norm",
       {image, {2}, {2}, {2}, {2}},
       [](const Vars& v) { return batch_norm(v[0], v[1], v[2], {v[3].value(), v[4].value()}); }},
      {"cross_entropy", {matrix, matrix}, [](const Vars& v) { return cross_entropy(v[0], v[1]); }},
      {"binary_cross_entropy_with_logits",
       {matrix, matrix},
       [](const Vars& v) { return binary_cross_entropy_with_logits(v[0], v[1]); }},
      {"log_softmax", {matrix}, [](const Vars& v) { return log_softmax(v[0]); }},
      {"conv1d",
       {{2, 2, 2}, {2, 2, 2}, {2}},
       [](const Vars& v) { return conv1d(v[0], v[1], v[2]); }},
      {"adaptive_avg_pool2d", {image}, [](const Vars& v) { return adaptive_avg_pool2d(v[0], 1); }},
      {"global_avg_pool", {image}, [](const Vars& v) { return global_avg_pool(v[0]); }},
      {"global_max_pool", {image}, [](const Vars& v) { return global_max_pool(v[0]); }},
      {"layer_norm",
       {matrix, {2}, {2}},
       [](const Vars& v) { return layer_norm(v[0], {2}, v[1], v[2]); }},
      {"dropout", {matrix}, [](const Vars& v) { return dropout(v[0], 0.5, RandomStream(0)); }},
      {"cross_entropy",
       {matrix, matrix, {2}},
       [](const Vars& v) { return cross_entropy(v[0], v[1], {v[2].value()}); }},
      {"binary_cross_entropy",
       {matrix, matrix, {2}},
       [](const Vars& v) { return binary_cross_entropy(v[0], v[1], {v[2].value()}); }},
      {"l1_loss", {matrix, matrix}, [](const Vars& v) { return l1_loss(v[0], v[1]); }},
      {"mse_loss", {matrix, matrix}, [](const Vars& v) { return mse_loss(v[0], v[1]); }},
  };
}

TEST(OpErrors, NameBothDevicesAndBothDtypes) {
  for (const Signature& s : signatures()) {
    for (std::size_t odd = 0; s.shapes.size() > 1 && odd < s.shapes.size(); ++odd) {
      SCOPED_TRACE(odd);
      EXPECT_THAT([&] { s.call_with_one(odd, {.device = Device().dry_run()}); },
                  fails_with(s.name + ":", "on cpu (dry run)", ".to()"));
      EXPECT_THAT([&] { s.call_with_one(odd, {.dtype = DType::float64}); },
                  fails_with(s.name + ":", "float32", "float64", "cast()"));
    }
  }
}

TEST(OpErrors, NameIntegersAndUndefinedOperands) {
  for (const Signature& s : signatures()) {
    Vars integers;
    for (const Shape& shape : s.shapes) integers.emplace_back(ones(shape, {DType::uint8}));
    if (s.name != "sum") {
      EXPECT_THAT([&] { s.op(integers); }, fails_with(s.name + ":", "uint8"));
    }
    EXPECT_THAT([&] { s.op(Vars(s.shapes.size())); }, fails_with(s.name + ":", "undefined"));
  }
}

TEST(OpErrors, OfArithmeticReductionsAndShapes) {
  const Var x = of({2, 3});
  EXPECT_THAT([&] { return x + of({2}); }, fails_with("add:", "[2, 3]", "[2]"));
  EXPECT_THAT([&] { return x / of({3, 3}); }, fails_with("div:", "[2, 3]", "[3, 3]"));
  EXPECT_THAT([&] { sum(x, {2}); }, fails_with("sum:", "dimension 2"));
  EXPECT_THAT([&] { mean(x, {1, -1}); }, fails_with("mean:", "[1, -1]", "twice"));
  EXPECT_THAT([&] { softmax(x, -3); }, fails_with("softmax:", "dimension -3"));
  EXPECT_THAT([&] { reshape(x, {4, -1}); }, fails_with("reshape:", "[2, 3]", "[4, -1]"));
  EXPECT_THAT([&] { flatten(x, 2); }, fails_with("flatten:", "dimension 2"));
  EXPECT_THAT([&] { permute(x, {1, 1}); }, fails_with("permute:", "[1, 1]"));
  EXPECT_THAT([&] { transpose(x, 0, 2); }, fails_with("transpose:", "dimension 2"));
  EXPECT_THAT([&] { slice(x, 0, 0, 2, -1); }, fails_with("slice:", "-1"));
}

TEST(OpErrors, OfProducts) {
  EXPECT_THAT([] { matmul(of({32, 784}), of({128, 10})); },
              fails_with("matmul: inner sizes differ: [32, 784] x [128, 10]"));
  EXPECT_THAT([] { matmul(of({}), of({3, 2})); }, fails_with("matmul:", "[] x [3, 2]"));
  EXPECT_THAT([] { matmul(of({2, 1, 1}), of({3, 1, 1})); }, fails_with("matmul:", "broadcast"));
  EXPECT_THAT([] { linear(of({5, 3}), of({3, 4})); }, fails_with("linear:", "[5, 3]", "[3, 4]"));
  EXPECT_THAT([] { linear(of({}), of({1, 1})); }, fails_with("linear:", "[]"));
  EXPECT_THAT([] { linear(of({5, 3}), of({4, 3}), of({1})); },
              fails_with("linear:", "bias", "[4]", "[1]"));
}

TEST(OpErrors, OfConvolution) {
  const Var x = of({1, 4, 5, 5});
  const Var w = of({6, 4, 3, 3});
  EXPECT_THAT([&] { conv2d(of({4, 5, 5}), w); },
              fails_with("conv2d:", "[N, C, H, W]", "[4, 5, 5]"));
  EXPECT_THAT([&] { conv2d(x, of({6, 4, 3})); }, fails_with("conv2d:", "[6, 4, 3]"));
  EXPECT_THAT([&] { conv2d(x, of({0, 4, 3, 3})); }, fails_with("conv2d:", "[0, 4, 3, 3]"));
  EXPECT_THAT([&] { conv2d(x, of({6, 3, 3, 3})); }, fails_with("[6, 3, 3, 3]", "[1, 4, 5, 5]"));
  EXPECT_THAT([&] { conv2d(x, w, of({4})); }, fails_with("conv2d:", "bias", "[6]", "[4]"));
  EXPECT_THAT([&] { conv2d(x, of({6, 1, 3, 3}), {}, {.groups = 4}); },
              fails_with("6 output", "4 groups"));
  EXPECT_THAT([&] { conv2d(x, w, {}, {.groups = 0}); }, fails_with("0 groups"));
  EXPECT_THAT([&] { conv2d(x, w, {}, {.stride = {1, 0}}); }, fails_with("stride", "got 0"));
  EXPECT_THAT([&] { conv2d(x, w, {}, {.padding = -1}); }, fails_with("padding", "got -1"));
  EXPECT_THAT([&] { conv2d(x, w, {}, {.padding = 1LL << 62}); }, fails_with("padding"));
  EXPECT_THAT([&] { conv2d(x, w, {}, {.dilation = 0}); }, fails_with("dilation", "got 0"));
  EXPECT_THAT([&] { conv2d(x, w, {}, {.stride = 3, .dilation = 3}); },
              fails_with("does not fit", "[1, 4, 5, 5]"));
}

TEST(OpErrors, OfPooling) {
  const Var x = of({1, 4, 5, 5});
  EXPECT_THAT([&] { max_pool2d(of({5, 5}), 2); }, fails_with("max_pool2d:", "[5, 5]"));
  EXPECT_THAT([&] { max_pool2d(x, 0); }, fails_with("kernel", "got 0"));
  EXPECT_THAT([&] { max_pool2d(x, 3, {.padding = 2}); }, fails_with("padding 2", "half"));
  EXPECT_THAT([&] { max_pool2d(of({1, 1, 0, 2}), 2, {.padding = 1}); }, fails_with("does not fit"));
  EXPECT_THAT([&] { avg_pool2d(x, {2, 6}); }, fails_with("avg_pool2d:", "2x6", "[1, 4, 5, 5]"));
  EXPECT_THAT([&] { avg_pool2d(x, 2, {.stride = -1}); }, fails_with("stride", "got -1"));
}

TEST(OpErrors, OfBatchNorm) {
  const Var x = of({5, 3});
  const Var c = of({3});
  EXPECT_THAT([&] { batch_norm(c, c, c); }, fails_with("batch_norm:", "[N, C, ...]", "[3]"));
  EXPECT_THAT([&] { batch_norm(x, of({5}), c); }, fails_with("weight", "[3]", "[5]"));
  EXPECT_THAT([&] { batch_norm(x, c, c, {ones({3}), ones({2})}); }, fails_with("variance", "[2]"));
  EXPECT_THAT([&] { batch_norm(x, c, c, {.batches = ones({})}); }, fails_with("batches", "int64"));
  EXPECT_THAT([&] { batch_norm(x, c, c, {}, {.training = false}); }, fails_with("running mean"));
}

TEST(OpErrors, OfSequencesAndOtherPoolings) {
  const Var x = of({1, 4, 5});
  EXPECT_THAT([&] { conv1d(of({4, 5}), of({2, 4, 3})); }, fails_with("conv1d:", "[N, C, L]"));
  EXPECT_THAT([&] { conv1d(x, of({2, 4, 3, 3})); }, fails_with("conv1d:", "[2, 4, 3, 3]"));
  EXPECT_THAT([&] { conv1d(x, of({2, 4, 6})); }, fails_with("kernel of 6", "[1, 4, 5]"));
  EXPECT_THAT([&] { max_pool1d(x, 3, {.padding = 2}); }, fails_with("max_pool1d:", "half"));
  EXPECT_THAT([&] { adaptive_avg_pool2d(x, 2); }, fails_with("[N, C, H, W]", "[1, 4, 5]"));
  EXPECT_THAT([&] { adaptive_avg_pool1d(x, 0); }, fails_with("size", "got 0"));
  EXPECT_THAT([] { global_avg_pool(of({2, 3})); }, fails_with("global_avg_pool:", "[2, 3]"));
  EXPECT_THAT([] { global_max_pool(of({2, 3, 0})); }, fails_with("nothing to pool"));
}

TEST(OpErrors, OfLayerNormDropoutAndEmbedding) {
  const Var x = of({5, 3});
  const RandomStream stream(0);
  EXPECT_THAT([&] { layer_norm(x, {5}); }, fails_with("layer_norm:", "[5]", "[5, 3]"));
  EXPECT_THAT([&] { layer_norm(x, {1, 5, 3}); }, fails_with("[1, 5, 3]"));
  EXPECT_THAT([&] { layer_norm(x, {3}, of({5})); }, fails_with("weight", "[3]", "[5]"));
  EXPECT_THAT([&] { layer_norm(x, {3}, {}, {}, -1); }, fails_with("eps", "-1"));
  EXPECT_THAT([&] { dropout(x, 1.5, stream); }, fails_with("dropout:", "1.5"));
  EXPECT_THAT([&] { dropout(x, 0.5, stream, {.step = ones({})}); }, fails_with("step", "int64"));
  EXPECT_THAT([&] { embedding(x, x); }, fails_with("embedding:", "int64", "float32"));
  EXPECT_THAT([&] { embedding(zeros({2}, {DType::int64, Device().dry_run()}), x); },
              fails_with("embedding:", "dry run"));
}

TEST(OpErrors, OfTheLossesOptions) {
  const Var x = of({5, 3});
  const Tensor classes = zeros({5}, {DType::int64});
  EXPECT_THAT([&] { cross_entropy(x, classes, {ones({5})}); }, fails_with("weight", "[3]", "[5]"));
  EXPECT_THAT([&] { cross_entropy(x, classes, {.label_smoothing = 2}); }, fails_with("smoothing"));
  EXPECT_THAT([&] { cross_entropy(x, x, {.ignore_index = 0}); }, fails_with("ignore_index"));
  EXPECT_THAT([&] { cross_entropy(of({5, 3, 2}), classes); }, fails_with("[5, 2]", "[5]"));
  EXPECT_THAT([&] { nll_loss(x, x); }, fails_with("nll_loss:", "int64"));
  EXPECT_THAT([&] { binary_cross_entropy_with_logits(x, x, {.pos_weight = ones({2, 1, 1})}); },
              fails_with("pos_weight", "[2, 1, 1]", "[5, 3]"));
}

TEST(OpErrors, OfLosses) {
  const Var x = of({5, 3});
  const Tensor classes = zeros({5}, {DType::int64});
  EXPECT_THAT([&] { cross_entropy(of({5}), classes); }, fails_with("[N, classes]", "[5]"));
  EXPECT_THAT([&] { cross_entropy(of({5, 0}), classes); }, fails_with("[5, 0]"));
  EXPECT_THAT([&] { cross_entropy(x, classes.unsqueeze(1)); }, fails_with("[5]", "[5, 1]"));
  EXPECT_THAT([&] { cross_entropy(x, of({5})); }, fails_with("[5, 3]", "[5]"));
  EXPECT_THAT([&] { cross_entropy(x, cast(classes, DType::uint8)); }, fails_with("int64", "uint8"));
  EXPECT_THAT([&] { cross_entropy(x, classes.to(Device().dry_run())); }, fails_with("dry run"));
  EXPECT_THAT([&] { mse_loss(of({5, 1}), of({5})); }, fails_with("mse_loss:", "[5, 1]", "[5]"));
  EXPECT_THAT([&] { binary_cross_entropy_with_logits(x, of({3})); }, fails_with("[5, 3]", "[3]"));

  const Tape tape;
  const Parameter learned(ones({5, 3}));
  EXPECT_THAT([&] { cross_entropy(x, learned); }, fails_with("no gradient for the target"));
  EXPECT_THAT([&] { binary_cross_entropy_with_logits(x, learned); },
              fails_with("no gradient for the target"));
}

}  // namespace
}  // namespace reel::testing
