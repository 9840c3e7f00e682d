#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace reel::text {

/// A regular expression over Unicode.
class Pattern {
 public:
  explicit Pattern(std::string_view pattern, bool is_literal = false);

  /// Appends each match, and each stretch between two. The text must be UTF-8.
  void split(std::string_view text, std::vector<std::string>& pieces) const;

 private:
  std::shared_ptr<void> code_;
};

}  // namespace reel::text
