#pragma once

#include <cstdint>
#include <string_view>

#include "reel/core/fail.h"

namespace reel {

/// Unlike other errors of a reader, it does not mean that the file is damaged.
class NewerVersion : public Error {
 public:
  using Error::Error;
};

/// A reader's first check, since a newer file may differ in all else. `what` begins the message:
/// "the checkpoint".
inline void expect_version(std::string_view what, std::int64_t found, std::int64_t newest) {
  if (found < 1) fail("{} is damaged: its format version is {}", what, found);
  if (found <= newest) return;
  throw NewerVersion(
      fmt::format("{} has format version {}, which is newer than this reel's {}; update reel", what,
                  found, newest));
}

}  // namespace reel
