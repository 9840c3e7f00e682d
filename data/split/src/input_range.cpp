#include "reel/data/input_range.h"

#include <cmath>
#include <span>

#include "reel/io/json.h"

namespace reel {
namespace {

using nlohmann::json;

constexpr const char* range_key = "range";
constexpr const char* type_key = "numbers";
constexpr Range unbounded{Range().high, Range().low};

// From the numbers as they were read to the model's.
enum class Scaling : std::uint8_t { none, divide, undivide };

float scaled(float value, Scaling scaling) {
  if (scaling == Scaling::none) return value;
  return scaling == Scaling::divide ? value / 255 : std::round(value * 255);
}

class Rescaled final : public Dataset {
 public:
  Rescaled(std::shared_ptr<const Dataset> source, Scaling scaling, std::vector<Range> bounds)
      : source_(std::move(source)), scaling_(scaling), bounds_(std::move(bounds)) {}

  std::int64_t size() const override { return source_->size(); }
  bool in_memory() const override { return source_->in_memory(); }
  std::uint64_t fingerprint() const override { return source_->fingerprint(); }
  std::optional<std::int64_t> class_of(std::int64_t row) const override {
    return source_->class_of(row);
  }
  std::optional<std::int64_t> group_of(std::int64_t row) const override {
    return source_->group_of(row);
  }
  Batch empty_batch(std::int64_t count, Device device) const override {
    return source_->empty_batch(count, device);
  }

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override {
    fill_augmented(batch, rows, {});
  }
  void fill_augmented(const Batch& batch, std::span<const std::int64_t> rows,
                      std::span<const RandomStream> streams) const override {
    source_->read(batch, rows, streams);
    const std::span values(batch.x.data<float>(), batch.x.numel());
    for (std::size_t at = 0; at < values.size();) {
      for (const auto [low, high] : bounds_) {
        values[at] = std::clamp(scaled(values[at], scaling_), low, high);
        ++at;
      }
    }
  }

  std::shared_ptr<const Dataset> source_;
  Scaling scaling_;
  std::vector<Range> bounds_;  // of each input, or of all
};

// Bytes and floats from 0 to 1 are the one pair of scales that stand for the same images.
Scaling scaling_between(bool are_bytes, Range found, Range trained) {
  const auto is_unit = [](float high) { return high < 1.5F; };
  const auto as_bytes = [](Range range) { return scaled(range.high, Scaling::undivide); };
  if (are_bytes) {
    const bool are_images = is_unit(trained.high) && !is_unit(as_bytes(found));
    return are_images ? Scaling::none : Scaling::undivide;
  }
  return is_unit(found.high) && !is_unit(as_bytes(trained)) ? Scaling::none : Scaling::divide;
}

}  // namespace

std::vector<Range> stored_ranges(const Preprocessing& preprocessing) {
  const auto entry = preprocessing.find(range_key);
  if (entry == preprocessing.end()) return {};
  return read_json(entry->second, "damaged preprocessing", [](const json& list) {
    std::vector<Range> ranges;
    for (const json& pair : list.get_ref<const json::array_t&>()) {
      const auto [low, high] = pair.get<std::pair<double, double>>();
      if (low > high || std::max(-low, high) > std::numeric_limits<float>::max()) {
        fail("an input ranges from {} to {}", low, high);
      }
      ranges.push_back({static_cast<float>(low), static_cast<float>(high)});
    }
    return ranges;
  });
}

void store_ranges(Preprocessing& preprocessing, std::vector<Range> ranges) {
  std::vector<Range> earlier = stored_ranges(preprocessing);
  if (!earlier.empty() && earlier.size() != ranges.size()) {
    earlier = {joined(earlier)};
    ranges = {joined(ranges)};
  }
  json list = json::array();
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    if (i < earlier.size()) ranges[i].add(earlier[i]);
    if (!std::isfinite(ranges[i].low) || !std::isfinite(ranges[i].high)) return;
    list.push_back({ranges[i].low, ranges[i].high});
  }
  preprocessing[range_key] = list.dump();
}

std::pair<double, double> bulk_of(std::vector<double> numbers) {
  const std::int64_t count = std::ssize(numbers);
  const std::int64_t few =
      count < 30 ? 0 : count / 1000 + std::clamp<std::int64_t>(count / 100, 1, 5);
  const auto nth = [&](std::int64_t place) {
    std::ranges::nth_element(numbers, numbers.begin() + place);
    return numbers[place];
  };
  const double low = nth(few);
  const double high = nth(count - 1 - few);
  const double reach = high > low ? 4 * (high - low) : HUGE_VAL;
  std::erase_if(numbers, [&](double x) { return x < low - reach || x > high + reach; });
  const auto [least, most] = std::ranges::minmax(numbers);
  return {least, most};
}

Range bounds_of(Range training) {
  const float margin = training.high / 4 - training.low / 4;
  return {training.low - margin, training.high + margin};
}

void store_number_type(Preprocessing& preprocessing, bool are_bytes) {
  preprocessing.try_emplace(type_key, are_bytes ? "bytes" : "plain");
}

bool has_number_type(const Preprocessing& preprocessing) {
  return preprocessing.contains(type_key);
}

bool has_plain_numbers(const Preprocessing& preprocessing) {
  return has_number_type(preprocessing) && preprocessing.at(type_key) != "bytes";
}

std::shared_ptr<const Dataset> undivided(std::shared_ptr<const Dataset> rows) {
  return std::make_shared<Rescaled>(std::move(rows), Scaling::undivide, std::vector{unbounded});
}

std::shared_ptr<const Dataset> in_model_scale(std::shared_ptr<const Dataset> rows, bool are_bytes,
                                              const Preprocessing& preprocessing, bool bound,
                                              const std::filesystem::path& path,
                                              DataReport& report) {
  std::vector<Range> trained = stored_ranges(preprocessing);
  const auto type = preprocessing.find(type_key);
  if (trained.empty() || type == preprocessing.end()) return rows;
  const bool were_bytes = type->second == "bytes";
  if (are_bytes && were_bytes) return rows;

  const Survey surveyed = survey(*rows);
  expect_finite(surveyed, path.string());
  std::vector<Range> found = surveyed.ranges;
  if (found.size() != trained.size()) {
    trained = {joined(trained)};
    found = {joined(found)};
  }
  const Scaling scaling = are_bytes == were_bytes
                              ? Scaling::none
                              : scaling_between(are_bytes, joined(found), joined(trained));
  if (are_bytes != were_bytes) {
    report.notes.push_back(
        fmt::format("{}: to match the model's training data, its numbers are {}", path.string(),
                    scaling == (are_bytes ? Scaling::none : Scaling::divide) ? "divided by 255"
                                                                             : "used as they are"));
  }
  std::vector<Range> bounds(trained.size(), unbounded);
  int far_inputs = 0;
  for (std::size_t i = 0; i < trained.size(); ++i) {
    const Range now{scaled(found[i].low, scaling), scaled(found[i].high, scaling)};
    const Range limits = bounds_of(trained[i]);
    if (bound) bounds[i] = limits;
    if ((now.low >= limits.low && now.high <= limits.high) || ++far_inputs > 8) continue;
    report.warnings.push_back(fmt::format(
        "{}: {} from {:.5g} to {:.5g}, far outside the training rows' {:.5g} to {:.5g}; check the "
        "units{}",
        path.string(), trained.size() > 1 ? fmt::format("column {} goes", i + 1) : "the inputs go",
        now.low, now.high, trained[i].low, trained[i].high,
        bound ? ". Such values are clamped" : ""));
  }
  if (scaling == Scaling::none && (far_inputs == 0 || !bound)) return rows;
  return std::make_shared<Rescaled>(std::move(rows), scaling, std::move(bounds));
}

}  // namespace reel
