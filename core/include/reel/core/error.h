#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace reel {

/// Everything that reel throws. The message names the op or file, what was expected and what came.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An allocation would pass the context's memory limit, or the device has no more to give.
class OutOfMemory : public Error {
 public:
  OutOfMemory(const std::string& message, std::int64_t needed_bytes)
      : Error(message), needed_bytes_(needed_bytes) {}

  /// The bytes that were live, plus those of the failed request.
  std::int64_t needed_bytes() const { return needed_bytes_; }

 private:
  std::int64_t needed_bytes_;
};

}  // namespace reel
