#include <cmath>
#include <deque>

#include "reel/autograd/functional.h"
#include "reel/core/fail.h"
#include "reel/data/open_text.h"
#include "reel/io/json.h"
#include "reel/kernels/random_tensors.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/mode_guard.h"

#include "export/preprocessing.h"
#include "prediction_rows.h"

namespace reel {
namespace {

using onnx::traced_rows;

// What predict() makes of the logits.
Var answer_of(const nn::Model& model, const ModelInfo& info, const Var& x) {
  Var z = model.logits(cast(x, model.dtype()));
  if (!info.preprocessing.contains(masks_key) && z.dim() != 2) z = reshape(z, {z.size(0), -1});
  const nn::Output link = link_of(model, info);
  const std::int64_t classes = std::ssize(info.class_names);
  if (classes == 0) {
    if (link != nn::Output::logits) z = link == nn::Output::sigmoid ? sigmoid(z) : softmax(z, 1);
    const auto [mean, scale] = target_scale(info.preprocessing);
    return mean == 0 && scale == 1 ? z : z * scale + mean;
  }
  if (z.size(1) == 1) return sigmoid(cat({-z, z}, 1));
  if (z.size(1) > classes) z = slice(z, 1, 0, classes);
  if (link == nn::Output::sigmoid) z = logsigmoid(z);
  if (link == nn::Output::logits) {
    z = log(clamp(z, least_probability)) + (z - clamp(z, least_probability));
  }
  return softmax(z, 1);
}

onnx::ModelProto convert_language_model(const nn::Model& model, const ModelInfo& info) {
  const auto at_lengths = [&](const onnx::Sizes& lengths) {
    onnx::Input tokens{"x"};
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      tokens.examples.at(i) = randint({traced_rows.at(i), lengths.at(i)}, 0,
                                      info.description.classes, RandomStream(i), model.device());
    }
    return onnx::convert(
        {[&](const Vars& x) { return Vars{cast(model.logits(x[0]), DType::float32)}; },
         {tokens},
         "logits",
         model.state_dict()});
  };
  // Short of the whole context, at which a slice of the positions would be all of them.
  const std::int64_t context = info.description.input[0];
  const std::int64_t most = std::min<std::int64_t>(context - 1, 23);
  try {
    if (most >= 4) return at_lengths({most - 1, most, most / 2});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a model for one length, or it recurs
  }
  return at_lengths({context, context, context});
}

onnx::ModelProto convert_predictor(std::span<const nn::Model> models, const ModelInfo& info,
                                   bool votes) {
  onnx::Function function = onnx::preprocessing_of(info, models[0].device());
  function.output = info.class_names.empty() ? "prediction" : "probabilities";
  function.call = [&, prepare = function.call](const Vars& raw) {
    const Var x = prepare(raw)[0];
    Var sum;
    for (const nn::Model& model : models) {
      Var answer = answer_of(model, info, x);
      if (votes && !info.class_names.empty()) answer = one_hot(argmax(answer, 1), answer.size(1));
      answer = cast(answer, DType::float32);
      sum = sum.defined() ? sum + answer : answer;
    }
    return Vars{models.size() == 1 ? sum : sum / double(models.size())};
  };
  for (std::size_t i = 0; i < models.size(); ++i) {
    const std::string prefix = models.size() == 1 ? "" : fmt::format("members.{}.", i);
    for (const auto& [name, tensor] : models[i].state_dict())
      function.weights[prefix + name] = tensor;
  }
  return onnx::convert(function);
}

}  // namespace

std::vector<onnx::Port> export_onnx(const std::filesystem::path& path, const nn::Model& model,
                                    const std::vector<Tensor>& examples) {
  const ModeGuard evaluation(model, false);
  const auto call = [&](const Vars& x) {
    return model.output() == nn::Output::logits ? model.forward(x) : Vars{model(x[0])};
  };
  onnx::Function function{call, {}, "y", model.state_dict()};
  if (examples.empty()) fail("export_onnx: it needs an example of each input");
  for (const Tensor& example : examples) {
    if (example.dim() == 0 || example.size(0) == 0)
      fail("export_onnx: an example must be a batch with a row or more");
    onnx::Input input{function.inputs.empty() ? "x" : fmt::format("x_{}", function.inputs.size())};
    for (std::size_t trace = 0; trace < traced_rows.size(); ++trace) {
      std::vector<std::int64_t> rows(traced_rows.at(trace));
      for (std::int64_t i = 0; i < std::ssize(rows); ++i)
        rows[i] = (i + std::ssize(rows)) % example.size(0);
      Var batch = index_select(example, 0, Tensor::from(rows).to(example.device()));
      // Other values in each trace, unless they may be indices.
      const std::vector<double> values = batch.to_vector<double>();
      if (std::ranges::any_of(values, [](double value) { return value != std::floor(value); }))
        batch = batch * (1 - 0.03 * double(trace));
      input.examples.at(trace) = contiguous(batch.value()).to(model.device());
    }
    function.inputs.push_back(input);
  }
  const onnx::ModelProto proto = onnx::convert(function);
  proto.save(path);
  return proto.ports;
}

std::vector<onnx::Port> export_onnx(const std::filesystem::path& path,
                                    std::span<const nn::Model> models, const ModelInfo& info,
                                    bool votes) {
  const bool is_language = info.preprocessing.contains(text::tokenizer_key);
  if (models.empty() || (is_language && models.size() > 1))
    fail("export_onnx: cannot export {} models as one", models.size());
  std::deque<ModeGuard> evaluation;
  for (const nn::Model& model : models) evaluation.emplace_back(model, false);
  onnx::ModelProto proto = is_language ? convert_language_model(models[0], info)
                                       : convert_predictor(models, info, votes);

  Preprocessing preprocessing = info.preprocessing;
  preprocessing.erase("seen");  // which rows it was trained on is nobody else's business
  const auto as_text = [](const nlohmann::json& value) {
    return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  };
  proto.metadata = {{"description", info.description.text},
                    {"preprocessing", as_text(preprocessing)}};
  if (!info.class_names.empty()) proto.metadata["class_names"] = as_text(info.class_names);
  proto.save(path);
  return proto.ports;
}

}  // namespace reel
