#include "reel/core/capture.h"

#include <utility>

#include "backends.h"
#include "pool.h"

namespace reel {

void Capture::begin(Backend& backend) {
  begin_cuda_capture(backend);
  backend_ = &backend;
}

std::function<void()> Capture::end() {
  std::function<void()> launch = end_cuda_capture(*std::exchange(backend_, nullptr));
  launch();
  return launch;
}

void Capture::give_up(std::string_view why) noexcept {
  interruption_ = why;
  try {
    end();
  } catch (...) {
    failure_ = std::current_exception();
  }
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

void Capture::note_used(const std::shared_ptr<Storage>& storage, Device device) {
  if (backend_ != nullptr && device == device_ && !made_.contains(storage))
    needed_.emplace(storage);
}

}  // namespace reel
