// A layer made of existing ops, and a layer type for it in model descriptions.
#include <iostream>

#include <reel/reel.h>

using namespace reel;

// A gated linear unit: one projection decides how much of the other passes.
struct Gated {
  nn::Linear value, gate;
  Parameter sharpness;

  Gated(const nn::Scope& scope, std::int64_t in, std::int64_t out)
      : value(scope / "value", in, out),
        gate(scope / "gate", in, out),
        sharpness(scope.parameter("sharpness", {out}, nn::init::constant(1))) {}

  Var operator()(const Var& x) const { return value(x) * sigmoid(gate(x) * sharpness); }
};

int main(int argc, char** argv) {
  const Device device = Device::parse(argc > 1 ? argv[1] : "auto");

  nn::Vocabulary words = nn::standard_words();
  words["gated"] = [](nn::Word& word) {
    return Gated(word.scope(), word.input()[0], word.integer("outputs"));
  };
  nn::Model model =
      nn::build_model({.text = "2*[gated(16)] linear(2)", .input = {2}}, {.device = device}, words);

  // Is a point inside the circle?
  const Tensor points = uniform({512, 2}, -1, 1, RandomStream(0), {.device = device});
  const Var inside = cast(sum(square(points), 1) < 0.6, DType::int64);

  nn::Adam optimizer(model.parameters(), {.lr = 0.02});
  for (int step = 0; step < 300; ++step) {
    Tape tape;
    tape.backward(cross_entropy(model(points), inside));
    optimizer.step();
  }

  for (const auto& [name, weight] : model.state_dict()) {
    std::cout << name << ' ' << weight.shape() << '\n';
  }
  std::cout << sum(argmax(model(points), 1) == inside).item<int>() << " of 512 right\n";
}
