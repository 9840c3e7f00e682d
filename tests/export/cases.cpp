// export_cases FOLDER: writes NAME.onnx, and beside it inputs with the outputs that reel gives.
#include <iostream>
#include <set>

#include <fmt/format.h>

#include "reel/autograd/linalg.h"
#include "reel/core/fail.h"
#include "reel/io/safetensors.h"
#include "reel/kernels/random_tensors.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/inference.h"
#include "reel/nn/recurrent.h"
#include "reel/nn/transformer.h"
#include "reel/train/onnx.h"

namespace reel {
namespace {

using Inputs = std::function<std::vector<Tensor>(std::int64_t rows)>;

Inputs normal_rows(const Shape& sample) {
  return [=](std::int64_t rows) {
    Shape shape = sample;
    shape.insert(0, rows);
    return std::vector{normal(shape, 0, 1, RandomStream(rows))};
  };
}

void write_case(const std::filesystem::path& stem, const nn::Model& model, const Inputs& inputs) {
  export_onnx(stem.native() + ".onnx", model, inputs(2));
  const nn::Inference inference(model);
  for (const std::int64_t rows : {1, 7}) {
    const std::vector<Tensor> x = inputs(rows);
    const Vars y = x.size() == 1 && model.output() != nn::Output::logits
                       ? Vars{model(x[0])}
                       : model.forward(Vars(x.begin(), x.end()));
    TensorFile file;
    for (std::size_t i = 0; i < x.size(); ++i) file.tensors[fmt::format("x{}", i)] = x[i];
    for (std::size_t i = 0; i < y.size(); ++i) file.tensors[fmt::format("y{}", i)] = y[i].value();
    save_safetensors(fmt::format("{}.{}.safetensors", stem.native(), rows), file);
  }
}

void write_layer_types(const std::filesystem::path& folder) {
  const Shape image{4, 9, 10};
  const Shape signal{4, 11};
  const Shape sequence{6, 8};
  const std::vector<std::pair<std::string, Shape>> descriptions{
      {"conv(6, stride=2, padding=1, groups=2) batchnorm relu conv(3, kernel=2, dilation=2, "
       "bias=false) sigmoid flatten dropout linear(4) softmax",
       image},
      {"maxpool(3, stride=2, padding=1, ceil_mode=true) avgpool(3, stride=2, padding=1, "
       "ceil_mode=true)",
       image},
      {"avgpool(2, ceil_mode=true) maxpool(2) globalmaxpool", image},
      {"adaptiveavgpool(4) layernorm groupnorm(2) instancenorm adaptiveavgpool(1) globalavgpool",
       image},
      {"convtranspose(6, kernel=3, padding=1, output_padding=1, groups=2) upsample "
       "upsample(mode=bicubic)",
       image},
      {"upsample(3, mode=bilinear) upsample(mode=bilinear, align_corners=true)", image},
      {"residual(project=true)[conv(6, stride=2, padding=1)] relu concat(crop=true)[maxpool(2, "
       "ceil_mode=true) convtranspose(2)] checkpoint[residual[tanh]]",
       image},
      {"conv(5, padding=1) batchnorm maxpool(2, ceil_mode=true) avgpool(2, padding=1) "
       "convtranspose(3) upsample(mode=linear) adaptiveavgpool(5)",
       signal},
      {"linear(12) batchnorm reshape(3, -1) transpose flatten rmsnorm silu gelu "
       "gelu(approximate=tanh) softplus(2, 1) logsigmoid leakyrelu hardtanh(-0.002) logsoftmax",
       {5}},
      {"positions attention(2) transformer(4, causal=true, rotary=true, key_value_heads=2) "
       "feedforward swiglu meanpool",
       sequence},
      {"lstm(5, layers=2, bidirectional=true) gru(4, bidirectional=true) last", sequence},
      {R"(resnet {"layers": [1, 1], "block": "bottleneck", "channels": [2, 4], "avg_down": true})",
       {3, 20, 20}},
      {R"(vit {"hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1, "intermediate_size": 9, "patch_size": 4, "image_size": 16})",
       {3, 8, 12}},
      {R"(dinov2 {"hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1, "patch_size": 4, "image_size": 8})",
       {1, 8, 8}}};
  // These are in runtime_test.py.
  std::set<std::string> seen{"embedding", "gpt2", "llama", "tabular"};
  nn::Vocabulary words = nn::standard_words();
  for (auto& [name, make] : words) {
    make = [&seen, name = name, inner = make](nn::Word& word) {
      seen.insert(name);
      return inner(word);
    };
  }
  for (int number = 0; const auto& [text, input] : descriptions) {
    const nn::Model model = nn::build_model({text, input, 3}, {}, words);
    model(normal_rows(input)(4)[0]);  // moves batch norm's statistics
    write_case(folder / fmt::format("layers-{}", number++), model, normal_rows(input));
  }
  seen.insert({"relu", "sigmoid", "softmax"});  // folded into the layer before, or the output
  for (const auto& [name, make] : words) {
    if (!seen.contains(name)) fail("no case has the layer type {}", name);
  }
}

Var cube(const Var& x) {
  return record({"cube", {{"gain", 2.0}}}, (x * x * x * 2).value(), {x}, {});
}

// x is [N, 3, 4].
Vars tensor_ops(const Var& x) {
  const std::int64_t rows = x.size(0);
  const Var places = argmax(x, 2, true);
  const Var flat = reshape(x, {rows * 3, 4});
  return {exp(x) + log(abs(x) + 1) - sqrt(square(x) + 1) * sin(x) / (cos(x) + 2),
          pow(abs(x) + 1, x) + pow(x, 3) + maximum(x, -x) + minimum(x, x * 2) + clamp(x, 0),
          where(((x > 0) & (x <= 1)) | ~(x >= -1), x, 2.0),
          cast((x != 0) & (x < 0.5), DType::int32),
          sum(x, {0, 2}),
          mean(x),
          var(x, {1}),
          var(flat, 0),
          logsumexp(x, 1, true),
          max(x, {1, 2}),
          min(x, 0),
          norm(x, 2),
          argmin(x, {1, 2}),
          cumsum(x, 1),
          sort(x, 2).values,
          topk(x, 2, 1).indices,
          permute(x, {2, 0, 1}),
          slice(x, 2, 1, 9, 2),
          select(x, 0, -1),
          flip(x, {0, 2}),
          detach(x),
          pad(x, {1, 2, -1, 1}, {.value = 3}),
          pad(x, {2, 1}, {.mode = PadOptions::Mode::reflect}),
          gather(x, 2, places),
          scatter_add(x, 2, places, x),
          one_hot(places, 4),
          matmul(x, transpose(x, 1, 2)),
          matmul(flat, transpose(flat, 0, 1)),
          tril(x),
          triu(x, 1),
          diagonal(x, 1, 1, 2),
          det(slice(x, 2, 0, 3)),
          outer(sum(x, {1, 2}), sum(x, {0, 1})),
          dot(flatten(x, 0), flatten(x, 0)),
          x / double(rows) + ones({rows, 1, 1}),
          cube(x),
          matmul(x, inverse(Var(eye(4)) * 2))};
}

void write_cases(const std::filesystem::path& folder) {
  write_layer_types(folder);
  register_onnx("cube", [](onnx::Op& op) -> onnx::Values {
    return {
        op.add("Mul", {op.add("Pow", {op.input(0), op.scalar(3)}), op.scalar(op.number("gain"))})};
  });
  const nn::Model ops([](const nn::Scope&) -> nn::MultiLayer {
    return [](const Vars& x) { return tensor_ops(x[0]); };
  });
  write_case(folder / "ops", ops, normal_rows({3, 4}));

  const nn::Model padded([](const nn::Scope& scope) -> nn::MultiLayer {
    const nn::Lstm lstm(scope / "lstm", 4, 4, {.bidirectional = true});
    const nn::CrossAttention attention(scope / "attention", 4, {.heads = 2});
    return [=](const Vars& x) {
      const Recurrent read = lstm.run(x[0], {}, x[1].value());
      return Vars{read.output, read.state.c,
                  attention(x[0], x[0], padding_mask((x[1] - 1).value(), 5))};
    };
  });
  write_case(folder / "lengths", padded, [](std::int64_t rows) {
    return std::vector{normal_rows({5, 4})(rows)[0], randint({rows}, 1, 6, RandomStream(rows))};
  });
}

}  // namespace
}  // namespace reel

int main(int argc, char** argv) try {
  reel::write_cases(argc > 1 ? argv[1] : ".");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
