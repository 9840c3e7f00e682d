#include "reel/nn/summary.h"

#include <algorithm>
#include <array>
#include <ostream>

#include <fmt/ranges.h>

#include "reel/autograd/tape.h"
#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/core/tracer.h"
#include "reel/core/units.h"
#include "reel/nn/inspection.h"
#include "reel/nn/scope_path.h"

#include "store.h"

namespace reel::nn {
namespace {

std::int64_t bytes_of(const Tensor& tensor) { return tensor.numel() * size_of(tensor.dtype()); }

class LayerLister final : Tracer {
 public:
  LayerLister(const Model& model, std::vector<LayerSummary>& rows)
      : Tracer(/*hears_dry_runs=*/true), model_(store_of(model).get()), rows_(rows) {}

 private:
  void begin_layer() override {
    const auto& [path, kind, model] = layers.back();
    if (model != model_) return;
    rows_.push_back({std::string(path), std::string(kind), static_cast<int>(open_.size())});
    open_.push_back(rows_.size() - 1);
  }
  void multiply(bool rounds) override {
    if (open_.empty()) return;
    ++rows_[open_.back()].products;
    rows_[open_.back()].rounded_products += rounds ? 1 : 0;
  }
  void end_layer(const Tensor& output) override {
    if (layers.back().model != model_) return;
    rows_[open_.back()].output = output.shape();
    rows_[open_.back()].output_bytes = bytes_of(output);
    open_.pop_back();
  }

  const void* model_;
  std::vector<LayerSummary>& rows_;
  std::vector<std::size_t> open_;
};

void list_layers(const Model& model, const Tensor& x, Summary& summary) {
  const LayerLister lister(model, summary.layers);
  const NoGrad no_grad;
  summary.output = model(x).shape();
}

// Each tensor counts once, for the first call of the nearest layer around it.
void count_tensors(const Store& store, Summary& summary) {
  std::map<std::string, std::size_t> rows;
  for (std::size_t i = 0; i < summary.layers.size(); ++i) rows.emplace(summary.layers[i].name, i);
  const auto owner = [&](const std::string& scope) -> LayerSummary& {
    std::string around = scope;
    while (!around.empty() && !rows.contains(around)) around = scope_path::parent(around);
    if (!rows.contains(around) || (around != scope && !summary.layers[rows[around]].output)) {
      around = scope;
      rows[around] = summary.layers.size();
      summary.layers.push_back({.name = scope});
    }
    return summary.layers[rows[around]];
  };

  for (const auto& [name, parameter] : store.parameters) {
    const Tensor& value = parameter.value();
    LayerSummary& layer = owner(scope_path::parent(name));
    layer.parameters += value.numel();
    layer.weight_bytes += bytes_of(value);
    if (parameter.requires_grad()) {
      summary.trainable += value.numel();
      summary.gradient_bytes += bytes_of(value);
    } else {
      layer.frozen += value.numel();
      summary.frozen += value.numel();
    }
  }
  for (const auto& [kind, name, value] : store.buffers) {
    owner(kind == BufferKind::constant ? name : scope_path::parent(name)).weight_bytes +=
        bytes_of(*value);
  }
  for (const LayerSummary& layer : summary.layers) summary.weight_bytes += layer.weight_bytes;
}

void step(const Model& model, const Tensor& x) {
  Tape tape;
  const Var logits = model.logits(x);
  if (logits.requires_grad()) tape.backward(logits, empty_like(logits.value()));
  for (const Parameter& parameter : model.parameters()) {
    if (parameter.has_grad()) parameter.grad();  // as clipping does, which needs them whole
    parameter.zero_grad();
  }
}

// 1234567 as "1,234,567"
std::string grouped(std::int64_t count) {
  std::string digits = std::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(digits.begin() + at, ',');
  return digits;
}

using Row = std::array<std::string, 7>;

Row row_of(const LayerSummary& layer) {
  std::string frozen;
  if (layer.frozen > 0) frozen = layer.frozen == layer.parameters ? "frozen" : "partly frozen";
  return {std::string(2 * static_cast<std::size_t>(layer.depth), ' ') +
              (layer.name.empty() ? "(model)" : layer.name),
          layer.kind,
          layer.output ? to_string(*layer.output) : "",
          layer.output ? format_bytes(layer.output_bytes) : "",
          layer.parameters > 0 ? grouped(layer.parameters) : "",
          layer.weight_bytes > 0 ? format_bytes(layer.weight_bytes) : "",
          frozen};
}

std::string table_of(const std::vector<Row>& rows) {
  constexpr std::array is_number{false, false, false, true, true, true, false};
  std::array<std::size_t, is_number.size()> widths{};
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - row[i].size(), ' ');
      text += (is_number[i] ? gap + row[i] : row[i] + gap) + "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace

Summary summarize(const Model& model, const Shape& input, std::optional<DType> dtype) {
  Context context(Context::current().options());
  const DryRun dry_run(model, /*training=*/true);
  const Tensor x = Tensor::empty(input, {dtype.value_or(model.dtype()), model.device()});

  Summary summary{.input = input};
  list_layers(model, x, summary);
  count_tensors(*store_of(model), summary);
  step(model, x);  // makes the gradients, which all later steps hold throughout
  step(model, x);
  summary.peak_bytes = context.memory(model.device()).peak;
  return summary;
}

std::string describe_rounding(const Summary& summary) {
  constexpr std::size_t most_names = 8;
  std::int64_t rounded = 0;
  std::vector<std::string> others;
  for (const LayerSummary& layer : summary.layers) {
    rounded += layer.rounded_products > 0 ? 1 : 0;
    if (layer.rounded_products < layer.products) others.push_back(layer.name);
  }
  if (others.empty()) return "bf16 in all products";
  if (rounded == 0) return "float32, since no layer is large enough to gain from bf16";
  const std::size_t count = others.size();
  others.resize(std::min(count, most_names));
  return fmt::format("bf16, but float32 in layers that are too small to gain: {}{}",
                     fmt::join(others, ", "),
                     count > most_names ? fmt::format(" and {} more", count - most_names) : "");
}

std::string to_string(const Summary& summary) {
  std::vector<Row> rows{{"layer", "kind", "output", "memory", "parameters", "weights"}};
  for (const LayerSummary& layer : summary.layers) rows.push_back(row_of(layer));
  return table_of(rows) +
         fmt::format(
             "\ninput {}, output {}\n"
             "parameters: {} ({} trainable, {} frozen)\n"
             "memory: weights {}, gradients {}\n"
             "peak of a training step: {}; with momentum {}; with Adam {}\n",
             to_string(summary.input), to_string(summary.output),
             grouped(summary.trainable + summary.frozen), grouped(summary.trainable),
             grouped(summary.frozen), format_bytes(summary.weight_bytes),
             format_bytes(summary.gradient_bytes), format_bytes(summary.peak_bytes),
             format_bytes(summary.peak_bytes + summary.gradient_bytes),
             format_bytes(summary.peak_bytes + 2 * summary.gradient_bytes));
}

std::ostream& operator<<(std::ostream& stream, const Summary& summary) {
  return stream << to_string(summary);
}

}  // namespace reel::nn
