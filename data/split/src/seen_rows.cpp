// The record is a JSON list of Bloom filters, each with the samples of one use in one run.
#include "reel/data/seen_rows.h"

#include <algorithm>

#include "reel/data/survey.h"
#include "reel/io/json.h"

namespace reel {
namespace {

using nlohmann::json;
using Keys = std::vector<std::uint64_t>;

constexpr std::size_t bits_a_key = 8;
constexpr int probes = 5;
// These keep a model's metadata within its limit. Past them, more samples are mistaken for used.
constexpr std::size_t most_digits = 1 << 24;
constexpr std::size_t most_exceptions = 1 << 19;
constexpr std::size_t most_filters = 1000;

// The bits stay text, six to a character from '0' up, so that nothing has to be decoded.
struct Filter {
  Use use;
  std::string digits;
  Keys exceptions;  // sorted

  template <class Visit>
  bool for_each_bit(std::uint64_t key, const Visit& visit) const {
    const std::uint64_t step = (key >> 32) | 1;
    for (int i = 0; i < probes; ++i, key += step) {
      const std::size_t bit = hash_of(std::as_bytes(std::span(&key, 1))) % (6 * digits.size());
      if (!visit(bit / 6, 1 << bit % 6)) return false;
    }
    return true;
  }

  void add(std::uint64_t key) {
    for_each_bit(key, [&](std::size_t at, int bit) {
      digits[at] = static_cast<char>('0' + ((digits[at] - '0') | bit));
      return true;
    });
  }

  bool holds(std::uint64_t key) const {
    const auto is_set = [&](std::size_t at, int bit) { return ((digits[at] - '0') & bit) != 0; };
    return for_each_bit(key, is_set) && !std::ranges::binary_search(exceptions, key >> 32);
  }
};

std::vector<Filter> filters_in(std::string_view record) {
  if (record.empty()) return {};
  return read_json(record, "damaged preprocessing", [](const json& list) {
    if (list.size() > most_filters) fail("it records over {} uses of samples", most_filters);
    std::vector<Filter> filters;
    for (const json& each : list.get_ref<const json::array_t&>()) {
      Filter& filter = filters.emplace_back(Filter{
          each.at("use") == "validation" ? Use::validation : Use::training, each.at("bits"), {}});
      if (filter.digits.empty()) fail("a filter has no bits");
      for (const json& key : each.at("except")) filter.exceptions.push_back(whole_number(key));
      std::ranges::sort(filter.exceptions);
    }
    return filters;
  });
}

// Equal samples may lie on both sides of a split, so the second of them has another key.
Keys keys_of(std::span<const std::uint64_t> hashes) {
  const std::vector<std::int64_t> first = first_places(hashes);
  Keys keys(hashes.size());
  Keys last(hashes.begin(), hashes.end());  // at the place of the first
  for (std::size_t i = 0; i < keys.size(); ++i) {
    std::uint64_t& key = last[first[i]];
    keys[i] = key = hash_of(std::as_bytes(std::span(&key, 1)));
  }
  return keys;
}

std::vector<Use> look_up(const std::vector<Filter>& filters, const Keys& keys) {
  std::vector<Use> uses(keys.size());
  for (const Filter& filter : filters) {
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (filter.use > uses[i] && filter.holds(keys[i])) uses[i] = filter.use;
    }
  }
  return uses;
}

}  // namespace

std::vector<Use> uses_in(std::string_view record, std::span<const std::uint64_t> hashes) {
  if (record.empty()) return std::vector<Use>(hashes.size());
  return look_up(filters_in(record), keys_of(hashes));
}

std::string with_uses(std::string_view record, std::span<const std::uint64_t> hashes,
                      std::span<const Use> uses) {
  std::vector<Filter> filters = filters_in(record);
  const Keys keys = keys_of(hashes);
  const std::vector<Use> known = look_up(filters, keys);
  for (const Use use : {Use::validation, Use::training}) {
    Keys added;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (uses[i] == use && known[i] < use) added.push_back(keys[i]);
    }
    if (added.empty()) continue;
    Filter filter{use, std::string(std::min(added.size() * bits_a_key / 6 + 16, most_digits), '0')};
    for (const std::uint64_t key : added) filter.add(key);
    Keys exceptions;
    for (std::size_t i = 0; i < keys.size() && exceptions.size() < most_exceptions; ++i) {
      if (uses[i] < use && filter.holds(keys[i])) exceptions.push_back(keys[i] >> 32);
    }
    filter.exceptions = std::move(exceptions);
    if (filters.size() == most_filters) filters.erase(filters.begin());
    filters.push_back(std::move(filter));
  }
  json list = json::array();
  for (const auto& [use, digits, exceptions] : filters) {
    list.push_back({{"use", use == Use::validation ? "validation" : "training"},
                    {"bits", digits},
                    {"except", exceptions}});
  }
  return list.dump();
}

}  // namespace reel
