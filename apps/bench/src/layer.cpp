#include "reel/autograd/tape.h"
#include "reel/bench/bench.h"
#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/kernels/tensors.h"
#include "reel/report/graph.h"

namespace reel {
namespace {

// Of the forward pass. Each number of a GEMM's or a convolution's output is one dot product.
Work work_of(const nn::Model& model, const Tensor& x) {
  const Graph graph(model, x);
  Work work;
  for (const Graph::Node& node : graph.nodes()) {
    const auto size = double(node.shape.numel());
    if (node.kind != Graph::Kind::op) {
      work.bytes += 4 * size;
      continue;
    }
    const auto operand = [&](int place) { return graph.nodes()[node.inputs[place]].shape; };
    if (node.name == "linear" || node.name == "conv1d" || node.name == "conv2d") {
      work.flops += 2 * size * double(operand(1).numel()) / double(operand(1)[0]);
    } else if (node.name == "matmul") {
      work.flops += 2 * size * double(operand(0)[operand(0).size() - 1]);
    }
  }
  return work;
}

// A layer that refuses a gradient for its input takes indices, as an embedding does.
bool takes_indices(const nn::Model& model, const Shape& batch) {
  const Tape tape;
  try {
    model(Parameter(Tensor::empty(batch, {.device = model.device()})));
    return false;
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

std::vector<Benchmark> layer_benchmarks(const std::string& description, const Shape& batch,
                                        const nn::Vocabulary& words) {
  if (batch.size() < 2) fail("the batch {} has no samples in it", to_string(batch));
  Shape sample = batch;
  sample.erase(0);
  const auto make = [=](Device device) {
    return nn::build_model({description, sample}, {.device = device}, words);
  };
  const bool indices = takes_indices(make(Device::cpu().dry_run()), batch);
  const auto time = [=](Bench& bench, bool backward) {
    const nn::Model model = make(bench.device());
    const Tensor x = indices
                         ? zeros(batch, {.device = bench.device()})
                         : bench.random(batch, batch.size() == 4 ? channels_last_order(4) : Dims());
    const Work work = work_of(model, x);
    if (!backward) {
      bench.measure(work, [&] { model(x); });
      return;
    }
    std::vector<Parameter> leaves = model.parameters();
    const Var input = indices ? Var(x) : Var(leaves.emplace_back(x));
    const Tensor dy = clone(model(x).value());
    // Backward has two products for each, and reads or writes all operands at least once more.
    bench.measure({3 * work.flops, 2 * work.bytes}, [&] {
      Tape tape;
      tape.backward(model(input), dy);
      for (const Parameter& leaf : leaves) leaf.zero_grad();
    });
  };
  const std::string name = fmt::format("{} on {}", description, to_string(batch));
  return {{name + "/forward", [=](Bench& bench) { time(bench, false); }},
          {name + "/forward_backward", [=](Bench& bench) { time(bench, true); }}};
}

}  // namespace reel
