#include <functional>

#include "reel/kernels/random_tensors.h"
#include "reel/nn/check_layer.h"
#include "reel/nn/scope.h"

#include "common/command_line.h"

namespace reel::apps {
namespace {

struct Check {
  std::string layer;
  std::optional<Shape> sample;
  std::int64_t batch_size = 8;
  std::optional<std::int64_t> indices;
  bool positive = false;

  Command command() {
    using namespace formats;
    return {
        .name = "reel-check",
        .help =
            "Checks a layer as reel checks its own: gradients, shapes, strides, threads, memory "
            "and CUDA.",
        .examples = {"reel-check myrms --input-shape 64 --plugin build/libmyrms.so",
                     "reel-check 'embedding(50, 8)' --input-shape 12 --indices 50",
                     "reel-simulate reel-check myrms --input-shape 64 --plugin sim/libmyrms.so"},
        .flags = {flag("layer", layer, text("LAYER"), "A description of one layer, or of several")
                      .positional(),
                  flag("input-shape", sample, shape(), "Of a sample").mandatory(),
                  flag("batch-size", batch_size, integer(1, 1 << 20), "Of a batch"),
                  toggle("positive", positive, "Give it inputs from 0.1 to 2, and not normal ones")
                      .instead_of("indices"),
                  flag("indices", indices, integer(1), "Give it whole numbers below N")},
        .run = std::ref(*this)};
  }

  void operator()(Run& run) const {
    const Device device = run.choose_device();
    LayerCheckOptions options{.gpus = std::vector<Device>(device.is_cuda() ? 1 : 0, device),
                              .seed = run.common().seed};
    if (positive) options.inputs = nn::init::uniform(0.1, 2);
    if (indices) {
      options.inputs = [count = *indices](const Shape& shape, RandomStream stream) {
        return randint(shape, 0, count, stream);
      };
    }
    Shape batch = sample.value_or(Shape());
    batch.insert(0, batch_size);
    const LayerCheckReport report = check_layer(layer, batch, options);
    run.show(to_string(report));
    run.report("passed", std::ssize(report.passed));
    run.report("skipped", std::ssize(report.skipped));
  }
};

}  // namespace
}  // namespace reel::apps

int main(int argc, char** argv) {
  reel::apps::Check check;
  return run_program(check.command(), argc, argv);
}
