#include "reel/nn/description.h"

#include "reel/autograd/functional.h"
#include "reel/autograd/tape.h"
#include "reel/core/context.h"

#include "models.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using nn::Model;

Model build(const std::string& text, const Shape& input = {2, 6, 6},
            const nn::Vocabulary& words = nn::standard_words()) {
  return nn::build_model({.text = text, .input = input, .classes = 3}, {}, words);
}

std::function<void()> building(const std::string& text) {
  return [=] { build(text); };
}

std::string repeated(const std::string& text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

TEST(Description, NumbersWeightsAsSequentialDoes) {
  const Model model = build(
      "conv(4, kernel=3, padding=1, bias=false) batchnorm relu maxpool(2) "
      "2*[residual[relu conv(4, kernel=1)]] flatten linear(classes) softmax");
  EXPECT_EQ(shapes_of(model), Shapes({{"0.weight", {4, 2, 3, 3}},
                                      {"1.weight", {4}},
                                      {"1.bias", {4}},
                                      {"1.running_mean", {4}},
                                      {"1.running_var", {4}},
                                      {"1.num_batches_tracked", {}},
                                      {"4.1.weight", {4, 4, 1, 1}},
                                      {"4.1.bias", {4}},
                                      {"5.1.weight", {4, 4, 1, 1}},
                                      {"5.1.bias", {4}},
                                      {"7.weight", {3, 36}},
                                      {"7.bias", {3}}}));
  EXPECT_THAT(state_of(model).at("1.num_batches_tracked"), are({0}));
}

TEST(Description, SpellingsOfOneModelAgree) {
  const auto same = [](const std::string& a, const std::string& b) {
    EXPECT_EQ(state_of(build(a)), state_of(build(b))) << a;
  };
  same("2*[conv(2, 1) 2*[batchnorm]]",
       "conv(2, 1) batchnorm batchnorm conv(2, 1) batchnorm batchnorm");
  same("conv(4, 2, 3, 1) flatten linear(3)",
       "conv(padding=1, stride=3, channels=4, kernel=2) flatten linear(classes)");
  same(" 1 * [ conv ( 4 ,\n\tbias = False ) ]\r\n relu() ", "conv(4,bias=false)relu");
}

// Fused layers must give what the plain ops give, forward and backward.
TEST(Description, ComputesWhatItsWordsSay) {
  const Model model = build(
      "conv(4, 2, stride=2, padding=3, dilation=2, groups=2) sigmoid batchnorm relu "
      "residual[conv(4, padding=1) relu maxpool(3, stride=1, padding=1)] avgpool(2) "
      "flatten linear(5) sigmoid softmax linear(3) relu logsigmoid");
  const std::vector<Parameter> p = model.parameters();
  const auto by_hand = [&](Var x) {
    x = sigmoid(conv2d(x, p[0], p[1], {.stride = 2, .padding = 3, .dilation = 2, .groups = 2}));
    x = relu(batch_norm(x, p[2], p[3]));
    x = x + max_pool2d(relu(conv2d(x, p[4], p[5], {.padding = 1})), 3, {.stride = 1, .padding = 1});
    x = softmax(sigmoid(linear(flatten(avg_pool2d(x, 2)), p[6], p[7])));
    return logsigmoid(relu(linear(x, p[8], p[9])));
  };
  const auto output_and_gradients = [&](const nn::Layer& layer) {
    Tape tape;
    const Var y = layer(noise({4, 2, 6, 6}));
    tape.backward(y, (1000 * Var(noise(y.shape()))).value());
    std::vector<double> all = values_of(y.value());
    for (const Parameter& parameter : p) {
      std::ranges::copy(values_of(parameter.grad()), std::back_inserter(all));
      parameter.zero_grad();
    }
    return all;
  };
  EXPECT_THAT(output_and_gradients(std::cref(model)), are(output_and_gradients(by_hand), 1e-4));
}

TEST(Description, TrailingSoftmaxOrSigmoidStaysOutOfTheLogits) {
  const Tensor x = noise({2, 4});
  const Var logits = build("linear(3)", {4})(x);
  const auto expect = [&](const std::string& text, nn::Output output, const Var& expected) {
    const Model model = build(text, {4});
    EXPECT_EQ(model.output(), output);
    EXPECT_EQ(values_of(model.logits(x).value()), values_of(logits.value()));
    EXPECT_EQ(values_of(model(x).value()), values_of(expected.value()));
  };
  expect("linear(3)", nn::Output::logits, logits);
  expect("linear(3) softmax", nn::Output::softmax, softmax(logits));
  expect("1*[linear(3) sigmoid]", nn::Output::sigmoid, sigmoid(logits));
  EXPECT_EQ(build("residual[linear(4) sigmoid]", {4}).output(), nn::Output::logits);
}

TEST(Description, TakesAProgramsOwnWords) {
  nn::Vocabulary words = nn::standard_words();
  words["gate"] = [](nn::Word& word) -> nn::Layer {
    const double start = word.number("start", 0.5);
    const Parameter gain = word.scope().parameter("gain", word.input(), nn::init::constant(start));
    const nn::Buffer shift = word.scope().constant(full({}, double(word.integer("shift", 0))));
    const bool rectify = word.fold_activation() == Activation::relu;
    return [=, body = word.body(word.input())](const Var& x) {
      const Var y = gain * body(x) + shift.value();
      return rectify ? relu(y) : y;
    };
  };
  const Model model = build("gate(-2.5e0, shift=classes)[gate[relu]] relu", {2}, words);
  EXPECT_EQ(shapes_of(model), Shapes({{"0.gain", {2}}, {"0.0.gain", {2}}}));
  EXPECT_THAT(values_of(model(floats({2, 4}, {1, 2})).value()), are({0.5, 0}));
  EXPECT_THAT([&] { build("gate(nan)[relu]", {2}, words); }, fails_with("'start'", "'nan'"));
  EXPECT_THAT(building("gate[relu]"), fails_with("unknown layer type 'gate'"));
}

TEST(Description, SyntaxErrorsGiveTheColumn) {
  EXPECT_THAT(building(" "), fails_with("empty"));
  EXPECT_THAT(building("relu conv(4"), fails_with("column 12", "')'", "the end"));
  EXPECT_THAT(building("conv(4,)"), fails_with("column 8", "a value", "')'"));
  EXPECT_THAT(building("relu, relu"), fails_with("column 5", "','"));
  EXPECT_THAT(building("relu ]"), fails_with("column 6", "']'"));
  EXPECT_THAT(building("2*[relu"), fails_with("column 3", "never closed"));
  EXPECT_THAT(building("2*[]"), fails_with("column 3", "empty"));
  EXPECT_THAT(building("2[relu]"), fails_with("column 2", "'*'"));
  EXPECT_THAT(building("relu 2*"), fails_with("column 8", "the end"));
  EXPECT_THAT(building("relu 0*[relu]"), fails_with("column 6", "got 0"));
  EXPECT_THAT(building("2×[relu]"), fails_with("column 2", "0xc3"));
}

TEST(Description, ErrorsNameTheWordAndTheCause) {
  EXPECT_THAT(building("relu Conv(4)"), fails_with("column 6", "'Conv'", "conv, convtranspose"));
  EXPECT_THAT(building("relu conv"), fails_with("column 6", "conv", "'channels' is missing"));
  EXPECT_THAT(building("conv(4, size=3)"), fails_with("'size'", "kernel, stride"));
  EXPECT_THAT(building("conv(4, kernel=3, kernel=5)"), fails_with("'kernel'", "twice"));
  EXPECT_THAT(building("conv(4, 2, kernel=3)"), fails_with("'kernel'", "twice"));
  EXPECT_THAT(building("conv(4.5)"), fails_with("whole number", "'4.5'"));
  EXPECT_THAT(building("conv(0)"), fails_with("'channels'", "got 0"));
  EXPECT_THAT(building("conv(4, bias=no)"), fails_with("true or false", "'no'"));
  EXPECT_THAT(building("conv(4, padding=-1)"), fails_with("padding", "-1"));
  EXPECT_THAT(building("conv(3, groups=2)"), fails_with("2 groups"));
  EXPECT_THAT(building("conv(4) relu(1)"), fails_with("column 9", "relu", "'1'"));
  EXPECT_THAT(building("flatten softmax(1)"), fails_with("column 9", "softmax", "'1'"));
  EXPECT_THAT(building("relu[relu]"), fails_with("no layers in brackets"));
  EXPECT_THAT(building("residual"), fails_with("residual[...]"));
  EXPECT_THAT([] { nn::build_model({"linear(classes)", {4}}); },
              fails_with("classes is not known"));
}

TEST(Description, ShapeErrorsGiveTheShapeAtThatPoint) {
  EXPECT_THAT(building("conv(4) linear(3)"), fails_with("column 9", "[4, 4, 4]", "flatten"));
  EXPECT_THAT(building("flatten conv(4)"), fails_with("column 9", "[72]", "images"));
  EXPECT_THAT(building("3*[maxpool(2)]"), fails_with("column 4", "[2, 1, 1]", "does not fit"));
  EXPECT_THAT(building("relu residual[conv(2)]"), fails_with("column 6", "keep its shape"));
  EXPECT_THAT(building("residual[relu linear(2)]"), fails_with("column 15", "linear"));
  EXPECT_THAT([] { build("relu", {3, 0}); }, fails_with("[3, 0]"));
}

TEST(Description, RefusesExcessBeforeTakingMemory) {
  Context context;
  EXPECT_THAT(building(repeated("relu ", 20000)), fails_with("characters", "65536"));
  EXPECT_THAT(building("9999*[9999*[9999*[relu]]]"), fails_with("10000 layers"));
  EXPECT_THAT(building("99999999999999999999*[relu]"), fails_with("repeat count"));
  EXPECT_THAT(building(repeated("residual[", 5000)), fails_with("32 deep"));
  EXPECT_THAT(building("9999*[relu(" + repeated("1,", 100) + "1)]"), fails_with("32 arguments"));
  EXPECT_THAT(building("9999*[" + repeated("a", 1000) + "]"), fails_with("64 characters"));
  EXPECT_THAT(building("flatten linear(99999999999999999999)"), fails_with("whole number"));
  EXPECT_THAT(building("flatten 100*[linear(16000)]"), fails_with("parameters"));
  EXPECT_THAT(building("flatten linear(1000000) typo"), fails_with("'typo'"));
  EXPECT_EQ(context.memory().peak, 0);
}

TEST(Description, NestsAndRepeatsUpToItsLimits) {
  const Tensor x = ones({1, 1});
  EXPECT_EQ(build(repeated("residual[", 32) + "relu" + repeated("]", 32), {1})(x).item(), 33);
  EXPECT_EQ(build("5000*[residual[relu]]", {1})(zeros({1, 1})).item(), 0);
}

TEST(Description, ClassicModelsHaveTheirKnownSizes) {
  Context context;
  const auto count = [](const std::string& text, const Shape& input) {
    return nn::build_model({text, input}, {.device = Device().dry_run()}).parameter_count();
  };
  EXPECT_EQ(count("flatten linear(4096) relu linear(4096)", {7, 8, 8}), 18'620'416);
  EXPECT_EQ(count("8*[conv(128, padding=1) batchnorm relu] flatten linear(1024) relu linear(4096)",
                  {7, 8, 8}),
            13'631'360);
  EXPECT_EQ(count("100*[conv(16, padding=1) relu] flatten linear(10)", {3, 28, 28}), 355'578);
  EXPECT_LT(context.memory().peak, 4096);
}

}  // namespace
}  // namespace reel::testing
