#include "search/parzen.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace reel::sweeps {
namespace {

// With this share of a cell as its deviation, a kernel leaves the cell about one time in five.
constexpr double least_width_in_cells = 0.4;
constexpr double width_by_gap = 0.8;

double standard_normal(RandomSequence& random) {
  const double radius = std::sqrt(-2 * std::log1p(-random.uniform()));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

double area_in_unit_interval(double centre, double width) {
  const double scale = width * std::numbers::sqrt2;
  return width * (std::erf(centre / scale) + std::erf((1 - centre) / scale));
}

}  // namespace

ParzenEstimator::ParzenEstimator(Space space, std::span<const Sample> samples) : space_(space) {
  for (const Sample& sample : samples) {
    kernels_.push_back({.weight = sample.weight});
    total_weight_ += sample.weight;
  }
  kernels_.push_back({.weight = samples.empty() ? 1 : total_weight_ / double(samples.size())});
  total_weight_ += kernels_.back().weight;
  for (Kernel& kernel : kernels_) kernel.log_height = std::log(kernel.weight);

  for (std::size_t variable = 0; variable < space.size(); ++variable) {
    if (space[variable].is_ordered()) {
      add_ordered_factors(variable, samples);
    } else {
      add_unordered_factors(variable, samples);
    }
  }
}

// A kernel's width follows the larger of the gaps to its neighbours: narrow where samples crowd.
void ParzenEstimator::add_ordered_factors(std::size_t variable, std::span<const Sample> samples) {
  const auto add = [](Kernel& kernel, double centre, double width) {
    kernel.factors.push_back({centre, width});
    kernel.log_height -= std::log(area_in_unit_interval(centre, width));
  };
  const Domain& domain = space_[variable];
  std::vector<std::pair<double, std::size_t>> sorted;  // positions and their samples
  for (const Sample& sample : samples) {
    sorted.emplace_back(domain.position_of((*sample.point)[variable]), sorted.size());
  }
  std::ranges::sort(sorted);

  for (std::size_t i = 0; i < sorted.size(); ++i) {
    const auto [centre, number] = sorted[i];
    double gap = sorted.size() == 1 ? 0.5 : 0;
    if (i > 0) gap = centre - sorted[i - 1].first;
    if (i + 1 < sorted.size()) gap = std::max(gap, sorted[i + 1].first - centre);
    const double cell = domain.cell_width((*samples[number].point)[variable]);
    add(kernels_[number], centre,
        std::max({width_by_gap * gap, least_width_in_cells * cell, samples[number].narrowest}));
  }
  add(kernels_.back(), 0.5, 1);
}

// The fewer the samples beside the choices, the less each of them says.
void ParzenEstimator::add_unordered_factors(std::size_t variable, std::span<const Sample> samples) {
  const Domain& domain = space_[variable];
  const double choices = domain.high() + 1;
  const double chance = choices / (choices + double(kernels_.size()));
  for (std::size_t i = 0; i < samples.size(); ++i) {
    kernels_[i].factors.push_back({domain.position_of((*samples[i].point)[variable]), chance});
  }
  kernels_.back().factors.push_back({0.5, 1});
}

double ParzenEstimator::log_density(const Point& point) const {
  std::vector<double> terms;
  terms.reserve(kernels_.size());
  for (const Kernel& kernel : kernels_) terms.push_back(kernel.log_height);

  for (std::size_t variable = 0; variable < space_.size(); ++variable) {
    const Domain& domain = space_[variable];
    const double position = domain.position_of(point[variable]);
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      const auto [centre, width] = kernels_[i].factors[variable];
      if (domain.is_ordered()) {
        const double distance = (position - centre) / width;
        terms[i] -= distance * distance / 2;
      } else {
        terms[i] += std::log(width / (domain.high() + 1) + (position == centre ? 1 - width : 0));
      }
    }
  }
  const double largest = std::ranges::max(terms);
  double sum = 0;
  for (const double term : terms) sum += std::exp(term - largest);
  return largest + std::log(sum);
}

Point ParzenEstimator::draw(RandomSequence& random) const {
  const Kernel* kernel = kernels_.data();
  double rest = random.uniform() * total_weight_;
  while (kernel != &kernels_.back() && rest >= kernel->weight) rest -= kernel++->weight;

  Point point;
  for (const Domain& domain : space_) {
    const auto [centre, width] = kernel->factors[point.size()];
    double position = centre;
    if (domain.is_ordered()) {
      do {  // no kernel is wider than the interval, so at least a third of the draws fall inside
        position = centre + width * standard_normal(random);
      } while (position < 0 || position > 1);
    } else if (random.uniform() < width) {
      position = random.uniform();
    }
    point.push_back(domain.shortened(domain.coordinate_at(position)));
  }
  return point;
}

}  // namespace reel::sweeps
