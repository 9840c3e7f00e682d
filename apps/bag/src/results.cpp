// A BaggingResult as tables and plots.
#include <cmath>
#include <optional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/bag/bagging.h"
#include "reel/report/plot.h"

namespace reel {
namespace {

bool has_classes(const BaggingResult& result) { return !result.ensemble.info.class_names.empty(); }

std::optional<double> measure_of(const PredictionScores& scores) {
  return scores.accuracy ? scores.accuracy : scores.rmse;
}

std::optional<double> find(const Scores& scores, const std::string& name) {
  const auto found = scores.find(name);
  return found == scores.end() ? std::nullopt : std::optional(found->second);
}

std::string cell(std::optional<double> value) {
  return value ? fmt::format(",{:.7g}", *value) : ",";
}

void add_point(Curve& curve, double x, std::optional<double> y) {
  if (!y) return;
  curve.x.push_back(x);
  curve.y.push_back(*y);
}

Curve::Style style_for(std::size_t points) {
  return points <= 40 ? Curve::Style::lines_and_points : Curve::Style::lines;
}

}  // namespace

std::string members_csv(const BaggingResult& result) {
  std::string csv =
      fmt::format("member,test_{0},oob_{0},ensemble_test_{0},ensemble_oob_{0},finished\n",
                  has_classes(result) ? "accuracy" : "rmse");
  for (const MemberReport& member : result.members) {
    csv += std::to_string(member.number);
    for (const BaggingScores& scores : {member.scores, member.ensemble_scores}) {
      csv += cell(measure_of(scores.test)) + cell(measure_of(scores.out_of_bag));
    }
    csv += member.finished ? ",1\n" : ",0\n";
  }
  return csv;
}

std::string history_csv(const BaggingResult& result) {
  std::vector<std::string> names{"epoch", "train_loss", "validation_loss"};
  if (has_classes(result)) names.emplace_back("validation_accuracy");
  std::string csv = fmt::format("member,{}\n", fmt::join(names, ","));
  for (const MemberReport& member : result.members) {
    for (const Scores& evaluation : member.history) {
      csv += std::to_string(member.number);
      for (const std::string& name : names) csv += cell(find(evaluation, name));
      csv += '\n';
    }
  }
  return csv;
}

void plot_validation(const std::filesystem::path& png, const BaggingResult& result) {
  const std::string measure = has_classes(result) ? "accuracy" : "loss";
  // A few members have a colour each. Many are the background of their mean.
  const bool are_many = result.members.size() > 6;
  std::vector<Curve> curves;
  std::map<double, std::pair<double, int>> sums;  // and counts, by epoch
  for (const MemberReport& member : result.members) {
    Curve curve{.name = fmt::format("member {}", member.number), .faint = are_many};
    if (are_many) curve.name = curves.empty() ? "each member" : "";
    for (const Scores& evaluation : member.history) {
      add_point(curve, find(evaluation, "epoch").value_or(NAN),
                find(evaluation, "validation_" + measure));
    }
    for (std::size_t i = 0; i < curve.x.size(); ++i) {
      sums[curve.x[i]].first += curve.y[i];
      ++sums[curve.x[i]].second;
    }
    if (curve.x.size() == 1) curve.style = Curve::Style::points;
    curves.push_back(std::move(curve));
  }
  if (are_many) {
    Curve mean{.name = "their mean", .style = style_for(sums.size())};
    for (const auto& [epoch, sum] : sums) add_point(mean, epoch, sum.first / sum.second);
    curves.push_back(std::move(mean));
  }
  plot(png, curves,
       {.title = "Members on rows that they did not draw",
        .x_label = "epoch",
        .y_label = "validation " + measure,
        .y_scale = has_classes(result) ? Scale::linear : Scale::automatic});
}

void plot_ensemble_size(const std::filesystem::path& png, const BaggingResult& result) {
  const Curve::Style style = style_for(result.members.size());
  Curve test{.name = "ensemble, test", .style = style};
  Curve out_of_bag{.name = "ensemble, out of bag", .style = style};
  Curve single{.name = "that member alone, test", .style = Curve::Style::points, .faint = true};
  double size = 0;
  for (const MemberReport& member : result.members) {
    add_point(test, ++size, measure_of(member.ensemble_scores.test));
    add_point(out_of_bag, size, measure_of(member.ensemble_scores.out_of_bag));
    add_point(single, size, measure_of(member.scores.test));
  }
  const std::string measure = has_classes(result) ? "Accuracy" : "RMSE";
  plot(png, {single, test, out_of_bag},
       {.title = measure + " against the size of the ensemble",
        .x_label = "members",
        .y_label = has_classes(result) ? "accuracy" : measure});
}

}  // namespace reel
