#include "reel/nn/check_layer.h"

#include <numeric>

#include "reel/autograd/functional.h"
#include "reel/extend.h"
#include "reel/nn/layers.h"

#include "support/errors.h"

namespace reel::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

enum class Planted : std::uint8_t {
  nothing,
  gradient,
  sum_by_worker,
  sum_by_thread_count,
  input_strides,
  gradient_strides,
  unwritten_tail,
  hidden_allocation,
  overwritten_gradient,
  changed_input,
  empty_batch,
};

// out = in - the mean of all of it, which is its own gradient.
struct Centre {
  Tensor out, in;
  Planted planted;
};

template <class T>
T total_of(const kernels::Cpu& cpu, const T* in, std::int64_t count, Planted planted) {
  const std::int64_t parts = planted == Planted::sum_by_thread_count ? cpu.threads : 8;
  std::vector<T> sums(8);
  kernels::cpu::parallel_for(cpu.threads, parts, [&](std::int64_t part, int worker) {
    sums[planted == Planted::sum_by_worker ? worker : part] +=
        std::accumulate(in + count * part / parts, in + count * (part + 1) / parts, T(0));
  });
  return std::accumulate(sums.begin(), sums.end(), T(0));
}

void run(const kernels::Cpu& cpu, const Centre& kernel) {
  visit_floating(kernel.in.dtype(), [&]<class T>(T) {
    T* in = kernel.in.data<T>();
    std::int64_t count = kernel.in.numel();
    const T mean = total_of(cpu, in, count, kernel.planted) / T(count);
    if (kernel.planted == Planted::unwritten_tail) count -= count % 16;
    if (kernel.planted == Planted::hidden_allocation) Tensor::empty({1 << 20});
    for (std::int64_t i = 0; i < count; ++i) kernel.out.data<T>()[i] = in[i] - mean;
    if (kernel.planted == Planted::changed_input && count > 0) in[0] += 1;
  });
}

Tensor centred(const Tensor& x, Planted planted, bool ignores_strides) {
  if (planted == Planted::empty_batch) x.view({x.size(0), -1});
  Tensor out = Tensor::empty(x.shape(), x.options());
  kernels::launch(x.device(), Centre{out, ignores_strides ? x : contiguous(x), planted});
  return out;
}

Var centre(const Var& x, Planted planted) {
  const auto backward = [planted](const Tensor& dy, std::span<const Gradient> inputs) {
    const Tensor dx = centred(dy, planted, planted == Planted::gradient_strides);
    if (planted == Planted::overwritten_gradient) {
      inputs[0].write({0, 1}, [&](const Gradient::Target& to) { copy(to.tensor, dx); });
    } else {
      inputs[0].add(planted == Planted::gradient ? dy : dx);
    }
  };
  return record("centre", centred(x.value(), planted, planted == Planted::input_strides), {x},
                backward);
}

const LayerCheckOptions on_cpu{.gpus = {}};

auto checking(Planted planted) {
  return [=] {
    return check_layer([=](const Var& x) { return centre(x, planted); }, {8, 32}, on_cpu);
  };
}

TEST(CheckLayer, PassesASoundKernel) {
  EXPECT_THAT(checking(Planted::nothing)().passed,
              Contains("shapes [8, 32] [3, 5] [7, 32] [3, 263] [5, 1] [1, 32] [0, 32]"));
}

TEST(CheckLayer, CatchesEachPlantedFault) {
  using enum Planted;
  EXPECT_THAT(checking(gradient), fails_with("the gradient of the input is wrong"));
  EXPECT_THAT(checking(sum_by_worker), fails_with("not deterministic"));
  EXPECT_THAT(checking(sum_by_thread_count), fails_with("not deterministic"));
  EXPECT_THAT(checking(input_strides), fails_with("strides", "transposed input"));
  EXPECT_THAT(checking(gradient_strides), fails_with("strides", "transposed output gradient"));
  EXPECT_THAT(checking(unwritten_tail), fails_with("[3, 5]", "never written"));
  EXPECT_THAT(checking(hidden_allocation), fails_with("the dry run counts"));
  EXPECT_THAT(checking(overwritten_gradient), fails_with("do not add up"));
  EXPECT_THAT(checking(changed_input), fails_with("writes into its input"));
  EXPECT_THAT(checking(empty_batch), fails_with("[0, 32]"));
}

// At its first value of 1, a scale that backward forgets would not show.
TEST(CheckLayer, MovesParametersOffTheirFirstValues) {
  const auto forgetful = [](const nn::Scope& scope, const Shape& sample) -> nn::Layer {
    return [scale = scope.parameter("scale", sample, nn::init::constant(1))](const Var& x) {
      return x + Var(x.value()) * (scale - 1);
    };
  };
  EXPECT_THAT([&] { check_layer(forgetful, {4, 6}, on_cpu); }, fails_with("the input is wrong"));
}

TEST(CheckLayer, TakesALayerThatHasOnlyFloat32) {
  const auto single = [](Planted planted) {
    return [=](const Var& x) {
      if (x.dtype() != DType::float32) throw Error("only float32");
      return centre(x, planted);
    };
  };
  EXPECT_THAT(check_layer(single(Planted::nothing), {8, 32}, on_cpu).skipped,
              Contains(HasSubstr("float64")));
  EXPECT_THAT([&] { check_layer(single(Planted::gradient), {8, 32}, on_cpu); },
              fails_with("is wrong"));
}

TEST(CheckLayer, PassesTheBuiltInLayers) {
  for (const char* text :
       {"linear(7) relu", "batchnorm", "layernorm", "dropout(0.3)", "residual[gelu] softmax",
        R"(tabular {"embedded": [4, 9], "bins": 3, "width": 5, "outputs": 3})",
        "hardtanh leakyrelu softplus logsigmoid tanh silu logsoftmax"}) {
    EXPECT_NO_THROW(check_layer(text, {6, 20}, on_cpu)) << text;
  }
  for (const char* text : {"conv(5, padding=1) batchnorm relu", "maxpool(2) flatten",
                           "avgpool(2) globalmaxpool", "adaptiveavgpool(3) globalavgpool"}) {
    EXPECT_NO_THROW(check_layer(text, {4, 3, 8, 8}, on_cpu)) << text;
  }
  const auto tokens = [](const Shape& shape, RandomStream stream) {
    return randint(shape, 0, 11, stream);
  };
  EXPECT_NO_THROW(
      check_layer("embedding(11, 4) transpose", {4, 6}, {.inputs = tokens, .gpus = {}}));
}

}  // namespace
}  // namespace reel::testing
