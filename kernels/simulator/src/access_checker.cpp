#include "access_checker.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "diagnosis.h"

namespace reel::sim {
namespace {

thread_local AccessChecker* active_checker = nullptr;

const char* name(AccessKind kind) {
  constexpr std::array names = {"read", "write", "atomic"};
  return names[static_cast<int>(kind)];
}

}  // namespace

AccessChecker* AccessChecker::active() { return active_checker; }

void AccessChecker::begin_grid(Range arguments) {
  arguments_ = arguments;
  now_ = 0;
  warp_barriers_ = {};
  active_checker = this;
}

void AccessChecker::end_grid() {
  active_checker = nullptr;
  regions_.clear();
  traffic_.settle();
}

void AccessChecker::check(Range bytes, AccessKind kind, const void* instruction) {
  if (stack_.contains(bytes)) return;
  if (kind == AccessKind::read) {
    if (Range(&position, sizeof position).contains(bytes) || arguments_.contains(bytes)) return;
  }
  instruction_ = instruction;
  Region* region = find_region(bytes);
  if (!region && kind == AccessKind::read && symbols_.is_in_image(bytes)) return;  // constants
  if (!region) report_stray(bytes);
  if (traffic_.is_on && instruction) traffic_.add(bytes, region->shared, thread_, instruction);

  // Some of the bytes may be a struct's padding, so one that is set is enough.
  bool any_set = false;
  std::size_t offset = bytes.begin - region->range.begin;
  for (const std::size_t end = offset + bytes.size; offset < end;) {
    const std::size_t size = std::min(end - offset, page_bytes - offset % page_bytes);
    for (History& history : histories(*region, offset, size)) {
      if (region->shared && history.write.time < block_start_) history = {};
      any_set = any_set || history.write.time != 0;
      update(history, kind, *region);
    }
    offset += size;
  }
  if (region->shared && kind != AccessKind::write && !any_set) {
    report_and_abort(fmt::format("{} of shared memory that the block has not set yet; is a "
                                 "__syncthreads missing?",
                                 name(kind)),
                     instruction_);
  }
}

AccessChecker::Region* AccessChecker::find_region(Range bytes) {
  for (Region& region : regions_) {
    if (region.range.contains(bytes)) return &region;
  }
  const auto add = [&](Range range, bool shared) {
    regions_.push_back({range, shared, std::vector<Page>(range.size / page_bytes + 1)});
    return &regions_.back();
  };
  if (const std::optional<Range> range = memory_.find_device(bytes)) return add(*range, false);
  if (const std::optional<Range> range = memory_.find_pinned(bytes)) return add(*range, false);
  for (const Range variable : symbols_.shared_variables()) {
    if (variable.contains(bytes)) return add(variable, true);
  }
  return nullptr;
}

void AccessChecker::report_stray(Range bytes) const {
  using Place = DeviceMemory::Place;
  const Place place = memory_.locate(bytes.begin);
  if (place == Place::freed) report_and_abort("access to freed device memory", instruction_);
  if (place != Place::elsewhere)
    report_and_abort("access outside a device allocation", instruction_);
  report_and_abort("access to host memory, or outside a shared variable", instruction_);
}

/// The bytes must lie within one page.
std::span<AccessChecker::History> AccessChecker::histories(Region& region, std::size_t offset,
                                                           std::size_t size) {
  Page& page = region.pages[offset / page_bytes];
  const std::size_t start = offset % page_bytes;
  if (page.empty()) page.resize(page_bytes / word_bytes);
  if (page.size() < page_bytes) {
    if (start % word_bytes == 0 && size % word_bytes == 0) {
      return std::span(page).subspan(start / word_bytes, size / word_bytes);
    }
    const Page words = std::exchange(page, Page(page_bytes));
    for (std::size_t i = 0; i < page_bytes; ++i) page[i] = words[i / word_bytes];
  }
  return std::span(page).subspan(start, size);
}

void AccessChecker::update(History& history, AccessKind kind, const Region& region) const {
  const Access access{now_, static_cast<std::uint16_t>(thread_), kind};
  const auto join_or_follow = [&](Crowd& crowd, AccessKind crowd_kind) {
    if (kind == crowd_kind) {
      Access& slot = is_ordered(crowd.first) ? crowd.first : crowd.other;
      slot = access;
    } else {
      require_ordered(crowd.first, kind, region);
      require_ordered(crowd.other, kind, region);
    }
  };
  require_ordered(history.write, kind, region);
  join_or_follow(history.reads, AccessKind::read);
  join_or_follow(history.atomics, AccessKind::atomic);
  if (kind == AccessKind::write) history.write = access;
}

/// Whether CUDA guarantees that `earlier` comes before what the running thread does now.
bool AccessChecker::is_ordered(Access earlier) const {
  if (earlier.time == 0) return true;
  if (earlier.time < block_start_) return false;
  if (std::cmp_equal(earlier.thread, thread_) || earlier.time < block_barrier_) return true;
  const int warp = thread_ / warp_size;
  return earlier.thread / warp_size == warp && earlier.time < warp_barriers_[warp];
}

void AccessChecker::require_ordered(Access earlier, AccessKind kind, const Region& region) const {
  if (is_ordered(earlier)) return;
  const bool same_block = earlier.time >= block_start_;
  report_and_abort(fmt::format("race in {} memory: {} after {} by thread {} of {} block",
                               region.shared ? "shared" : "global", name(kind), name(earlier.kind),
                               earlier.thread, same_block ? "the same" : "another"),
                   instruction_);
}

}  // namespace reel::sim
