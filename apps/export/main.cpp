#include <functional>

#include <fmt/ranges.h>

#include "reel/core/fail.h"
#include "reel/io/text.h"

#include "common/any_model.h"
#include "common/command_line.h"

namespace reel::apps {
namespace {

struct Export {
  std::filesystem::path model, output;

  Command command() {
    using namespace formats;
    return {
        .name = "reel-export",
        .help = "Writes a model as ONNX, with its preprocessing inside the graph.",
        .examples = {"reel-export runs/penguins -o penguins.onnx",
                     "reel-export hf:timm/resnet18.a1_in1k -o resnet18.onnx"},
        .flags = {flag("model", model, pretrained("MODEL"), any_model_help).positional(),
                  flag("output", output, path(), "The file to write").with_letter("o").output()},
        .run = std::ref(*this)};
  }

  void operator()(Run& run) const {
    if (output.empty()) fail("name the file to write, as in -o model.onnx");
    run.expect_output(output, "model.onnx");
    if (!run.common().out.empty()) run.open_folder({});  // -o may lie there
    for (const onnx::Port& port : export_onnx(output, load_any_model(run, model, Device::cpu()))) {
      run.say(fmt::format("{:<7}{:<25} {} [{}]{}", port.is_output ? "output" : "input",
                          printable(port.name), port.type, fmt::join(port.shape, ", "),
                          port.note.empty() ? "" : ", " + port.note));
    }
    run.report("output", output.string());
    run.report("bytes", static_cast<std::int64_t>(std::filesystem::file_size(output)));
  }
};

}  // namespace
}  // namespace reel::apps

int main(int argc, char** argv) {
  reel::apps::Export command;
  return run_program(command.command(), argc, argv);
}
