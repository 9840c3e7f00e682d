#include "reel/train/predict.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/autograd/tape.h"
#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/data/loader.h"
#include "reel/io/csv_text.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/mode_guard.h"
#include "reel/train/supervised_loss.h"

#include "prediction_rows.h"

namespace reel {
namespace {

double sigmoid_of(double logit) { return 1 / (1 + std::exp(-logit)); }

// Each of `row` is the log of a weight; they become shares of 1.
void normalise_logs(Row row) {
  const double largest = std::ranges::max(row);
  for (double& value : row) value = std::exp(value - largest);
  const double total = std::reduce(row.begin(), row.end());
  for (double& value : row) value /= total;
}

// Outputs beyond the classes are passed over.
void write_probabilities(Row logits, nn::Output link, Row to) {
  if (logits.size() == 1) {
    to[0] = sigmoid_of(-logits[0]);
    to[1] = sigmoid_of(logits[0]);
    return;
  }
  const auto log_weight = [link](double logit) {
    if (link == nn::Output::softmax) return logit;
    if (link == nn::Output::sigmoid)
      return std::min(logit, 0.0) - std::log1p(std::exp(-std::abs(logit)));
    // Fitted to one-hot targets by least squares, it is a probability but for its range.
    return logit > least_probability ? std::log(logit)
                                     : std::log(least_probability) + logit - least_probability;
  };
  std::ranges::transform(logits.first(to.size()), to.begin(), log_weight);
  normalise_logs(to);
}

void write_regression(Row logits, nn::Output link, TargetScale units, Row to) {
  std::ranges::copy(logits, to.begin());
  if (link == nn::Output::softmax) normalise_logs(to);
  for (double& value : to) {
    value = units.mean + units.scale * (link == nn::Output::sigmoid ? sigmoid_of(value) : value);
  }
}

// The logits as a float64 matrix, and the labels, of all rows.
struct Outputs {
  std::vector<double> logits, labels;
};

Outputs run_model(const nn::Model& model, const Dataset& rows, std::int64_t batch_size,
                  bool by_pixel) {
  const NoGrad no_grad;
  const ModeGuard evaluation(model, false);
  Outputs outputs;
  const auto append = [](std::vector<double>& to, const Tensor& tensor) {
    const std::vector<double> values = tensor.to_vector<double>();
    to.insert(to.end(), values.begin(), values.end());
  };
  for (const auto& [x, y] : Loader(rows, {.batch_size = batch_size, .device = model.device()})) {
    const Tensor logits = model.logits(cast(x, model.dtype())).value();
    append(outputs.logits, by_pixel ? logits.permute({0, 2, 3, 1}) : logits);
    if (y.defined()) append(outputs.labels, y);
  }
  return outputs;
}

std::string csv_header(const Predictions& predictions) {
  const std::vector<std::string>& classes = predictions.class_names;
  const std::int64_t width = predictions.values.size(1);
  if (classes.empty() && width > 1) {
    std::string header = "prediction_1";
    for (std::int64_t i = 2; i <= width; ++i) header += fmt::format(",prediction_{}", i);
    return header;
  }
  const auto is_taken = [](const std::string& name) {
    return name == "prediction" || name == "file";
  };
  const std::string prefix = std::ranges::any_of(classes, is_taken) ? "p_" : "";
  std::string header = "prediction";
  for (const std::string& name : classes) header += ',' + csv_text(prefix + name);
  return header;
}

}  // namespace

nn::Output link_of(const nn::Model& model, const ModelInfo& info) {
  auto loss = info.preprocessing.find(stored_loss_kind_key);
  if (loss == info.preprocessing.end()) loss = info.preprocessing.find(stored_loss_key);
  if (loss == info.preprocessing.end() || loss->second == "mse") {
    const bool is_unknown = loss == info.preprocessing.end() && !info.class_names.empty();
    return is_unknown && model.output() == nn::Output::logits ? nn::Output::softmax
                                                              : model.output();
  }
  return loss->second == "bce" ? nn::Output::sigmoid : nn::Output::softmax;
}

Predictions predict(const nn::Model& model, const ModelInfo& info, const Dataset& rows,
                    std::int64_t batch_size) {
  const std::int64_t count = rows.size() * rows_of_sample(info);
  if (count == 0) fail("predict: the data set has no rows");
  Outputs outputs = run_model(model, rows, batch_size, info.preprocessing.contains(masks_key));
  const std::int64_t width = std::ssize(outputs.logits) / count;
  const std::int64_t classes = std::ssize(info.class_names);
  if (width < classes && (width != 1 || classes != 2)) {
    fail("predict: the model has {} outputs for {} classes", width, classes);
  }
  if (classes == 1 && width == 1) fail("predict: the model has only one class");

  const nn::Output link = link_of(model, info);
  const TargetScale units = target_scale(info.preprocessing);
  const std::int64_t columns = classes > 0 ? classes : width;
  std::vector<double> values(count * columns);
  for (std::int64_t row = 0; row < count; ++row) {
    const Row logits = Row(outputs.logits).subspan(row * width, width);
    if (!std::ranges::all_of(logits, [](double logit) { return std::isfinite(logit); })) {
      fail("predict: the model's output for row {} is not finite; check that row's inputs",
           row + 1);
    }
    const Row to = Row(values).subspan(row * columns, columns);
    if (classes > 0) {
      write_probabilities(logits, link, to);
    } else {
      write_regression(logits, link, units, to);
    }
  }

  const Context unlimited({.threads = 1});  // no dry run counts the answers
  Predictions predictions{info.class_names, Tensor::from(values, {count, columns})};
  if (classes > 0 && std::ssize(outputs.labels) == count) {
    predictions.labels = cast(Tensor::from(outputs.labels), DType::int64);
  } else if (classes == 0 && outputs.labels.size() == values.size()) {
    for (double& label : outputs.labels) label = units.mean + units.scale * label;
    predictions.labels = Tensor::from(outputs.labels, {count, columns});
  }
  return predictions;
}

std::string to_csv(const Predictions& predictions, const std::vector<std::string>& files,
                   const std::vector<KeptColumn>& kept) {
  const std::int64_t rows = predictions.values.size(0);
  if (!files.empty() && std::ssize(files) != rows) {
    fail("to_csv: {} files for {} rows", files.size(), rows);
  }
  std::vector<std::string> names(predictions.class_names.size());
  std::ranges::transform(predictions.class_names, names.begin(), csv_text);

  std::string csv;
  for (const KeptColumn& column : kept) {
    if (std::ssize(column.cells) != rows)
      fail("to_csv: {} kept cells for {} rows", column.cells.size(), rows);
    const bool is_taken =
        column.name == "prediction" || std::ranges::count(predictions.class_names, column.name) > 0;
    csv += csv_text((is_taken ? "input_" : "") + column.name) + ',';
  }
  csv += csv_header(predictions) + (files.empty() ? "\n" : ",file\n");
  for (std::int64_t row = 0; row < rows; ++row) {
    const Row values = row_of(predictions.values, row);
    for (const KeptColumn& column : kept) csv += csv_text(column.cells[row]) + ',';
    if (names.empty()) {
      fmt::format_to(std::back_inserter(csv), "{:.9g}", fmt::join(values, ","));
    } else {
      fmt::format_to(std::back_inserter(csv), "{},{:.7g}", names[most_probable(values)],
                     fmt::join(values, ","));
    }
    csv += files.empty() ? "\n" : ',' + csv_text(files[row]) + '\n';
  }
  return csv;
}

}  // namespace reel
