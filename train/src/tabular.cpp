#include "tabular.h"

#include <algorithm>
#include <cmath>

#include "reel/io/json.h"

#include "column_statistics.h"

namespace reel {
namespace {

using nlohmann::json;

constexpr std::string_view tabular_name = "tabular";
// A column with more categories gets an embedding.
constexpr std::int64_t most_plain_categories = 12;
constexpr std::int64_t most_bins = 512;
// About half a minute on two cores. Only a table that is very long or wide takes more.
constexpr double affordable_flops = 3e12;

json given_config(std::string_view description) {
  if (description.find('{') == std::string_view::npos) return json::object();
  return read_json(description.substr(tabular_name.size()),
                   "model description: the configuration of tabular",
                   [](const json& config) { return config; });
}

// What the user has given stays. The network itself checks it.
template <class T>
T settle(json& config, const char* key, T usual) {
  const json& value = *config.emplace(key, usual).first;
  return value.is_number() ? std::clamp<double>(value, 0, 1 << 24) : usual;
}

}  // namespace

bool is_tabular(std::string_view description) {
  if (!description.starts_with(tabular_name)) return false;
  const std::size_t next = description.find_first_not_of(" \t\n", tabular_name.size());
  return next == std::string_view::npos || description[next] == '{';
}

Recipe tabular_recipe(std::string_view description, const TrainingData& data) {
  const std::int64_t rows = data.train ? data.train->size() : 0;
  const bool is_large = rows == 0 || rows >= 8000;
  json config = given_config(description);
  const std::int64_t usual_members = is_large ? 4 : 8;
  const std::int64_t member_width = is_large ? 128 : 64;
  const std::int64_t usual_batch = is_large ? 256 : 128;
  const auto members =
      settle<std::int64_t>(config, "members", data.outputs > 100 ? 1 : usual_members);
  const auto width = settle<std::int64_t>(config, "width", members == 1 ? 256 : member_width);
  const auto depth = settle<std::int64_t>(config, "depth", 2);
  settle(config, "dropout", 0.2);
  config.emplace("outputs", data.outputs);
  config.emplace("classes", data.task == Task::classification);

  std::vector<InputSpan> embedded;
  json spans = json::array();
  std::int64_t one_hot = 0;
  for (const InputSpan span : data.one_hot) {
    if (span.count <= most_plain_categories) continue;
    embedded.push_back(span);
    spans.insert(spans.end(), {span.first, span.count});
    one_hot += span.count;
  }
  if (!embedded.empty()) config.emplace("rows", rows);
  // The statistics are of this data's columns, and fit a configuration only if that has the same.
  const bool fits_data = *config.emplace("embedded", spans).first == spans && data.train;

  Recipe recipe{.optimizer = {.name = "adamw",
                              .lr = 0.01,
                              .weight_decay = is_large ? 0.15 : 0.3,
                              .beta2 = 0.95},
                .fit = {.batch_size = rows < 1500 ? 64 : usual_batch,
                        .schedule = {.kind = ScheduleOptions::Kind::cosine, .warmup = 0.05}}};
  std::int64_t bins = 0;
  if (fits_data) {
    const ColumnStatistics statistics(data, embedded);
    std::int64_t each = is_large ? 96 : 48;
    while (statistics.bins_with(each) > most_bins) --each;
    bins = settle(config, "bins", statistics.bins_with(each));
    recipe.buffers = statistics.buffers(bins);
  }
  recipe.description = fmt::format("{} {}", tabular_name, config.dump());
  if (rows == 0) return recipe;

  // Few rows are passed over more often.
  const std::int64_t inputs = data.input.numel() - one_hot + bins + 16 * std::ssize(embedded);
  const double flops =
      6.0 * double(members * width) * double(inputs + (depth - 1) * width + data.outputs) +
      400.0 * double(one_hot);
  const double wanted = std::clamp(40 * std::pow(2500 / double(rows), 0.4), 25.0, 150.0);
  recipe.fit.epochs =
      std::llround(std::clamp(affordable_flops / (flops * double(rows)), 5.0, wanted));
  return recipe;
}

}  // namespace reel
