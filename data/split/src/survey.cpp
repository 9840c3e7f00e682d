#include "reel/data/survey.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <unordered_map>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/data/batches.h"
#include "reel/data/loader.h"
#include "reel/kernels/cpu.h"

namespace reel {
namespace {

using Rows = std::vector<std::int64_t>;

constexpr std::int64_t batch_bytes = 1 << 18;
constexpr std::int64_t most_sampled_rows = 8192;

// As a table's row is. Longer samples, and images, never repeat by chance.
bool is_short(const Tensor& x) { return x.dim() <= 2 && row_elements(x) <= 256; }

void add_rows(std::span<std::uint64_t> hashes, const Tensor& rows) {
  const std::size_t each = bytes_of(rows) / hashes.size();
  const auto* bytes = static_cast<const std::byte*>(rows.raw_data());
  for (std::uint64_t& hash : hashes) {
    hash = 31 * hash + hash_of({bytes, each});
    bytes += each;
  }
}

// In the compiler's own vectors, since it does not vectorise a running minimum of floats.
Range range_of(std::span<const float> values) {
  using Lanes = float __attribute__((vector_size(64)));
  constexpr std::size_t lanes = sizeof(Lanes) / sizeof(float);
  Range range;
  kernels::cpu::vectorized([&] {
    Lanes low = Lanes{} + range.low;
    Lanes high = Lanes{} + range.high;
    for (std::size_t at = 0; at + lanes <= values.size(); at += lanes) {
      Lanes next;
      std::memcpy(&next, &values[at], sizeof next);
      low = next < low ? next : low;
      high = next > high ? next : high;
    }
    for (std::size_t i = 0; i < lanes; ++i) range.add({low[i], high[i]});
  });
  for (const float value : values.last(values.size() % lanes)) range.add(value);
  return range;
}

bool are_finite(std::span<const float> values) {
  int bad = 0;
  kernels::cpu::vectorized([&bad, values] {
    int found = 0;
    for (const float value : values) found |= int(!std::isfinite(value));
    bad = found;
  });
  return bad == 0;
}

// Row after row, each with the numbers of all its inputs.
std::vector<double> inputs_of(const Dataset& data, std::span<const std::int64_t> rows) {
  std::vector<std::vector<double>> inputs;
  for (const Tensor& input : data.batch(rows).inputs()) inputs.push_back(input.to_vector<double>());
  std::vector<double> values;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const std::vector<double>& input : inputs) {
      const std::size_t width = input.size() / rows.size();
      std::copy_n(input.data() + row * width, width, std::back_inserter(values));
    }
  }
  return values;
}

// How likely a sample is to turn up among the different ones, were the columns independent.
class Chance {
 public:
  Chance(const Dataset& data, const Rows& different) : different_(double(different.size())) {
    Rows sample(std::min(std::ssize(different), most_sampled_rows));
    const std::size_t count = sample.size();
    for (std::size_t i = 0; i < count; ++i) sample[i] = different[i * different.size() / count];
    const std::vector<double> values = inputs_of(data, sample);
    shares_.resize(values.size() / count);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!std::isnan(values[i])) shares_[i % shares_.size()][values[i]] += 1 / double(count);
    }
  }

  double of(std::span<const double> sample) const {
    double expected = different_;
    for (std::size_t column = 0; column < shares_.size(); ++column) {
      const auto share = shares_[column].find(sample[column]);
      expected *= share == shares_[column].end() ? 1 / different_ : share->second;
    }
    return expected;
  }

 private:
  double different_;
  std::vector<std::unordered_map<double, double>> shares_;  // of each column's values
};

}  // namespace

Range joined(std::span<const Range> ranges) {
  Range all;
  for (const Range range : ranges) all.add(range);
  return all;
}

std::uint64_t hash_of(std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

Survey survey(const Dataset& data) {
  const int threads = Context::current().threads();
  const Context scratch({.threads = threads});  // leaves the caller's peak and limit alone
  Survey result;
  if (data.size() == 0) return result;
  result.hashes.reserve(data.size());
  const std::int64_t rows = threads + batch_bytes / (row_bytes(data) + 1);
  for (const Batch& batch : Loader(data, {.batch_size = rows})) {
    const Tensor& x = batch.x;
    result.hashes.resize(result.hashes.size() + x.size(0));
    for (const Tensor& input : batch.inputs())
      add_rows(std::span(result.hashes).last(x.size(0)), input);
    if (x.dtype() != DType::float32) continue;
    const std::span<const float> values(x.data<float>(), x.numel());
    if (!result.bad_row && !are_finite(values)) {
      const auto bad = std::ranges::find_if_not(values, [](float v) { return std::isfinite(v); });
      result.bad_row =
          std::ssize(result.hashes) - x.size(0) + (bad - values.begin()) / row_elements(x);
    }
    result.ranges.resize(is_short(x) ? row_elements(x) : 1);
    if (!is_short(x)) result.ranges.front().add(range_of(values));
    for (std::size_t at = 0; is_short(x) && at < values.size();) {
      for (Range& range : result.ranges) {
        result.has_fractions = result.has_fractions || values[at] != std::floor(values[at]);
        range.add(values[at++]);
      }
    }
  }
  return result;
}

void expect_finite(const Survey& found, std::string_view source) {
  if (!found.bad_row) return;
  fail(
      "{}: row {} (from 0) of the inputs holds NaN, or a number too large for float32; fill in or "
      "drop such values, or save the data as CSV, where cells may be empty",
      source, *found.bad_row);
}

Rows first_places(std::span<const std::uint64_t> keys) {
  // Open addressing, at most two thirds full. A key need not be a hash, so it is mixed.
  Rows slots(std::bit_ceil(keys.size() * 3 / 2 + 1), -1);
  const std::size_t mask = slots.size() - 1;
  Rows first(keys.size());
  for (std::int64_t place = 0; place < std::ssize(keys); ++place) {
    std::size_t slot = hash_of(std::as_bytes(keys.subspan(place, 1))) & mask;
    while (slots[slot] >= 0 && keys[slots[slot]] != keys[place]) slot = (slot + 1) & mask;
    if (slots[slot] < 0) slots[slot] = place;
    first[place] = slots[slot];
  }
  return first;
}

Rows originals(const Dataset& data, std::span<const std::uint64_t> hashes) {
  Rows first = first_places(hashes);
  if (!std::ranges::all_of(batch_layout(data).inputs(), is_short)) return first;
  Rows different;
  for (std::int64_t row = 0; row < std::ssize(first); ++row) {
    if (first[row] == row) different.push_back(row);
  }
  if (different.size() == first.size()) return first;

  // Once a fifth of the possible samples have been met, a new row may well be one of them. But
  // where all counts are multiples of one number, the rows were copied, unless nearly all are
  // there.
  Rows counts(first.size());
  for (const std::int64_t row : first) ++counts[row];
  std::int64_t factor = 0;
  for (const std::int64_t count : counts) factor = std::gcd(factor, count);
  const double enough = factor > 1 && different.size() > 50 ? 0.9 : 0.2;

  const Context scratch({.threads = 1});
  const Chance chance(data, different);
  std::unordered_map<std::int64_t, bool> is_chance;
  for (std::int64_t row = 0; row < std::ssize(first); ++row) {
    if (first[row] == row) continue;
    const auto [entry, is_new] = is_chance.try_emplace(first[row]);
    if (is_new) entry->second = chance.of(inputs_of(data, {&row, 1})) >= enough;
    if (entry->second) first[row] = row;
  }
  return first;
}

}  // namespace reel
