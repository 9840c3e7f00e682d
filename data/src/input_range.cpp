#include "input_range.h"

#include <cmath>
#include <span>

#include "reel/data/json.h"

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
  Rescaled(std::shared_ptr<const Dataset> source, Scaling scaling, Range bounds)
      : source_(std::move(source)), scaling_(scaling), bounds_(bounds) {}

  std::int64_t size() const override { return source_->size(); }
  bool in_memory() const override { return source_->in_memory(); }
  std::uint64_t fingerprint() const override { return source_->fingerprint(); }
  std::optional<std::int64_t> class_of(std::int64_t row) const override {
    return source_->class_of(row);
  }
  Batch empty_batch(std::int64_t count, Device device) const override {
    return source_->empty_batch(count, device);
  }

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override {
    source_->read(batch, rows);
    for (float& value : std::span(batch.x.data<float>(), batch.x.numel())) {
      value = std::clamp(scaled(value, scaling_), bounds_.low, bounds_.high);
    }
  }

  std::shared_ptr<const Dataset> source_;
  Scaling scaling_;
  Range bounds_;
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
  const std::vector<Range> earlier = stored_ranges(preprocessing);
  json list = json::array();
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    if (i < earlier.size()) ranges[i].add(earlier[i]);
    if (!std::isfinite(ranges[i].low) || !std::isfinite(ranges[i].high)) return;
    list.push_back({ranges[i].low, ranges[i].high});
  }
  preprocessing[range_key] = list.dump();
}

Range bounds_of(Range training) {
  const float margin = training.high / 4 - training.low / 4;
  return {training.low - margin, training.high + margin};
}

void store_number_type(Preprocessing& preprocessing, bool are_bytes) {
  preprocessing.try_emplace(type_key, are_bytes ? "bytes" : "plain");
}

std::shared_ptr<const Dataset> in_model_scale(std::shared_ptr<const Dataset> rows, bool are_bytes,
                                              const Preprocessing& preprocessing, bool bound,
                                              const std::filesystem::path& path,
                                              DataReport& report) {
  const std::vector<Range> ranges = stored_ranges(preprocessing);
  const auto type = preprocessing.find(type_key);
  if (ranges.size() != 1 || type == preprocessing.end()) return rows;
  const bool were_bytes = type->second == "bytes";
  if (are_bytes && were_bytes) return rows;

  const Range trained = ranges.front();
  const Range found = survey(*rows).range;
  const Scaling scaling =
      are_bytes == were_bytes ? Scaling::none : scaling_between(are_bytes, found, trained);
  if (are_bytes != were_bytes) {
    report.notes.push_back(
        fmt::format("{}: to match the model's training data, its numbers are {}", path.string(),
                    scaling == (are_bytes ? Scaling::none : Scaling::divide) ? "divided by 255"
                                                                             : "used as they are"));
  }
  const Range now{scaled(found.low, scaling), scaled(found.high, scaling)};
  const Range bounds = bounds_of(trained);
  const bool is_far = now.low < bounds.low || now.high > bounds.high;
  if (is_far) {
    report.warnings.push_back(fmt::format(
        "{}: its inputs go from {:.5g} to {:.5g}, and the model's went from {:.5g} to {:.5g}; are "
        "they in other units?{}",
        path.string(), now.low, now.high, trained.low, trained.high,
        bound ? " Those far outside are clamped" : ""));
  }
  if (scaling == Scaling::none && !(is_far && bound)) return rows;
  return std::make_shared<Rescaled>(std::move(rows), scaling, bound ? bounds : unbounded);
}

}  // namespace reel
