// What export refuses. runtime_test.py runs what it writes.
#include "reel/autograd/linalg.h"
#include "reel/autograd/tape.h"
#include "reel/kernels/random_tensors.h"
#include "reel/kernels/tensors.h"
#include "reel/train/onnx.h"

#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel::testing {
namespace {

class Export : public ::testing::Test {
 protected:
  auto exporting(const nn::Layer& layer) const {
    return [=, this] {
      const nn::Model model([&](const nn::Scope& scope) {
        return [=](const Var& x) { return (scope / "mine").run("Mine", [&] { return layer(x); }); };
      });
      export_onnx(folder / "a.onnx", model, {uniform({1, 3, 3}, 1, 2, RandomStream(0))});
    };
  }

  TempFolder folder;
};

TEST_F(Export, NamesAnOpWithoutAFormAndKeepsTheOldFile) {
  folder.write("a.onnx", "old");
  EXPECT_THAT(exporting([](const Var& x) { return inverse(x); }),
              fails_with("'inverse' in layer mine", "no ONNX form"));
  EXPECT_EQ(folder.read("a.onnx"), "old");
  EXPECT_THAT([] { register_onnx("add", {}); }, fails_with("add"));
}

TEST_F(Export, BakesInNothingThatDependsOnTheInput) {
  EXPECT_THAT(exporting([](const Var& x) { return x + clone(x.value()); }),
              fails_with("no op made it"));
  EXPECT_THAT(exporting([](const Var& x) { return x + mean(x).item(); }),
              fails_with("no op made it"));
  EXPECT_THAT(exporting([](const Var& x) { return x * max(x).item(); }),
              fails_with("'factor' changes"));
  EXPECT_THAT(exporting([](const Var& x) { return exp(x.value().slice(1, 1, 3)); }),
              fails_with("view of a Tensor"));
  EXPECT_THAT(exporting([](const Var& x) { return stack(unbind(x)); }), fails_with("other ops"));
}

}  // namespace
}  // namespace reel::testing
