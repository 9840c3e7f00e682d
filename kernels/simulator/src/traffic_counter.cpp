#include "traffic_counter.h"

#include <algorithm>
#include <array>
#include <set>

#include "simulator/standin/device.h"

namespace reel::sim {
namespace {

constexpr std::size_t sector_bytes = 32;
constexpr std::size_t bank_bytes = 4;
constexpr std::size_t banks = 32;

using Units = std::set<std::uintptr_t>;

void add_units(Units& units, std::uintptr_t first, std::size_t bytes, std::size_t unit) {
  for (std::uintptr_t at = first / unit; at <= (first + bytes - 1) / unit; ++at) units.insert(at);
}

/// A bank gives one word in each pass, to any number of lanes.
int passes_for(const Units& words) {
  std::array<int, banks> in_bank{};
  for (const std::uintptr_t word : words) ++in_bank[word % banks];
  return std::ranges::max(in_bank);
}

}  // namespace

void TrafficCounter::add(Range bytes, bool shared, int thread, const void* instruction) {
  Request& request = requests_[{thread / warp_size, instruction, times_[{thread, instruction}]++}];
  request.shared = shared;
  request.lanes.emplace_back(thread % warp_size, bytes);
}

void TrafficCounter::add_fragment(std::size_t bytes, int lines, std::size_t stride) {
  if (!is_on) return;
  Units words;
  for (int line = 0; line < lines; ++line) {
    add_units(words, line * stride, banks * bank_bytes / lines, bank_bytes);
  }
  const auto least = static_cast<std::int64_t>(bytes / (banks * bank_bytes));
  total_.least_passes += least;
  total_.passes += least * passes_for(words);
}

void TrafficCounter::settle() {
  for (const auto& [key, request] : requests_) {
    request.shared ? count_passes(request) : count_sectors(request);
  }
  requests_.clear();
  times_.clear();
}

void TrafficCounter::count_sectors(const Request& request) {
  Units sectors;
  Units starts;
  for (const auto& [lane, bytes] : request.lanes) {
    add_units(sectors, std::uintptr_t(bytes.begin), bytes.size, sector_bytes);
    starts.insert(std::uintptr_t(bytes.begin));
  }
  total_.sectors += std::ssize(sectors);
  total_.least_sectors += (starts.size() * request.lanes[0].second.size - 1) / sector_bytes + 1;
}

// Wide accesses are served half or a quarter of the warp at a time.
void TrafficCounter::count_passes(const Request& request) {
  const std::size_t size = request.lanes[0].second.size;
  const std::size_t together = banks / std::clamp<std::size_t>(size / bank_bytes, 1, banks);
  std::map<std::size_t, Units> phases;
  for (const auto& [lane, bytes] : request.lanes) {
    add_units(phases[lane / together], std::uintptr_t(bytes.begin), bytes.size, bank_bytes);
  }
  total_.least_passes += std::ssize(phases);
  for (const auto& [phase, words] : phases) total_.passes += passes_for(words);
}

}  // namespace reel::sim
