#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "diagnosis.h"

namespace reel::sim {

/// The objects behind one kind of opaque handle. A handle is a serial number, never reused, so that
/// a stale one is always noticed.
template <class Handle, class Object>
class Handles {
 public:
  explicit Handles(const char* kind) : kind_(kind) {}

  Handle add(Object object) {
    const auto handle = reinterpret_cast<Handle>(++serial_);  // NOLINT(performance-no-int-to-ptr)
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  Object& operator[](Handle handle) {
    const auto found = objects_.find(handle);
    if (found == objects_.end()) diagnose("use of a destroyed or invalid {}", kind_);
    return found->second;
  }

  Object remove(Handle handle) {
    Object object = std::move((*this)[handle]);
    objects_.erase(handle);
    return object;
  }

  std::map<Handle, Object>& all() { return objects_; }

 private:
  const char* kind_;
  std::map<Handle, Object> objects_;
  std::uintptr_t serial_ = 0x1000;  // clear of cudaStreamLegacy and cudaStreamPerThread
};

}  // namespace reel::sim
