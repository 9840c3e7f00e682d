#include "reel/core/capture.h"

#include <algorithm>
#include <utility>

#include "backends.h"
#include "pool.h"

namespace reel {

void Capture::begin(Backend& backend) {
  begin_cuda_capture(backend);
  backend_ = &backend;
}

std::function<void()> Capture::end() noexcept {
  try {
    std::function<void()> launch = end_cuda_capture(*std::exchange(backend_, nullptr));
    launch();
    return launch;
  } catch (...) {
    failure_ = std::current_exception();
    return {};
  }
}

bool Capture::undo() {
  const auto is_gone = [](const Owner& owner) { return owner.expired(); };
  if (!std::ranges::all_of(made_, is_gone) || std::ranges::any_of(needed_, is_gone)) return false;
  for (const Flag& flag : flags_) *flag.place = flag.before;
  for (const Count& count : counts_) *count.place = count.before;
  return true;
}

void Capture::give_up(std::string_view why) noexcept {
  interruption_ = why;
  end();
}

bool Capture::is_new(const Owner& owner, const void* place) {
  if (backend_ == nullptr) return false;
  needed_.insert(owner);
  return followed_.insert(place).second;
}

void Capture::follow_flag(const Owner& owner, bool& flag) {
  if (is_new(owner, &flag)) flags_.push_back({.place = &flag, .before = flag});
}

void Capture::follow_count(const Owner& owner, std::uint64_t& count) {
  if (is_new(owner, &count)) counts_.push_back({.place = &count, .before = count});
}

void Capture::note_made(const std::shared_ptr<Storage>& storage, Device device) {
  if (backend_ != nullptr && device == device_) made_.emplace(storage);
}

void Capture::note_used(const Tensor& view, std::int64_t offset,
                        const std::shared_ptr<Storage>& storage) {
  if (view.device() != device_) return;
  const bool is_temporary = made_.contains(storage);
  launches_.note_tensor(view, offset, storage, is_temporary);
  if (backend_ != nullptr && !is_temporary) needed_.emplace(storage);
}

}  // namespace reel
