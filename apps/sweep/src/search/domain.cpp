#include "search/domain.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

namespace reel::sweeps {
namespace {

SettingRange range_of(const AnySetting& variable) {
  return variable.range.value_or(
      SettingRange{.high = static_cast<double>(variable.values.size()) - 1, .integer = true});
}

double scaled(double number, const SettingRange& range) {
  return range.log ? std::log(number) : number;
}

}  // namespace

Domain::Domain(const AnySetting& variable) : range_(range_of(variable)) {
  const double margin = range_.integer ? 0.5 : 0;
  start_ = scaled(range_.low - margin, range_);
  half_length_ = scaled(range_.high + margin, range_) / 2 - start_ / 2;
  if (variable.range) return;

  const std::vector<SettingValue>& values = variable.values;
  ordered_ = std::ranges::all_of(values, [](const auto& each) { return bool(each.number()); });
  index_by_rank_.resize(values.size());
  std::iota(index_by_rank_.begin(), index_by_rank_.end(), 0);
  if (ordered_) {
    std::ranges::sort(index_by_rank_, {},
                      [&](std::int64_t index) { return std::pair(values[index].number(), index); });
  }
  rank_by_index_.resize(values.size());
  for (std::int64_t rank = 0; rank < std::ssize(values); ++rank) {
    rank_by_index_[index_by_rank_[rank]] = rank;
  }
}

double Domain::share_of(double number) const {
  return half_length_ > 0 ? (scaled(number, range_) / 2 - start_ / 2) / half_length_ : 0.5;
}

double Domain::position_of(double coordinate) const {
  if (rank_by_index_.empty()) return share_of(coordinate);
  return share_of(static_cast<double>(rank_by_index_.at(static_cast<std::size_t>(coordinate))));
}

double Domain::coordinate_at(double position) const {
  double number = start_ + position * half_length_ + position * half_length_;
  if (range_.log) number = std::exp(number);
  if (range_.integer) number = std::floor(number + 0.5);
  number = std::clamp(number, range_.low, range_.high);
  if (index_by_rank_.empty()) return number;
  return static_cast<double>(index_by_rank_[static_cast<std::size_t>(number)]);
}

double Domain::cell_width(double coordinate) const {
  return range_.integer ? share_of(coordinate + 0.5) - share_of(coordinate - 0.5) : 0;
}

double Domain::shortened(double coordinate) const {
  if (range_.integer || coordinate == 0) return coordinate;
  const double step = 2e-4 * half_length_ * (range_.log ? coordinate : 1);
  const double decimals =
      std::floor(std::log10(std::abs(coordinate))) - std::floor(std::log10(step));
  const std::string text =
      fmt::format("{:.{}e}", coordinate, static_cast<int>(std::clamp(decimals, 0.0, 16.0)));
  return std::clamp(SettingValue(text).number().value_or(coordinate), range_.low, range_.high);
}

}  // namespace reel::sweeps
