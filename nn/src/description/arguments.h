#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reel/nn/description.h"

#include "parser.h"

namespace reel::nn {

/// A word's arguments, handed out by name or position as Word describes.
class Arguments : public Word {
 public:
  Arguments(std::vector<Argument> arguments, std::int64_t classes)
      : left_(std::move(arguments)), classes_(classes) {}

  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback) override;
  double number(std::string_view name, std::optional<double> fallback) override;
  bool boolean(std::string_view name, std::optional<bool> fallback) override;

  std::string text(std::string_view name, std::optional<std::string> fallback) override;
  std::vector<std::int64_t> integers(std::string_view name) override;
  std::vector<double> numbers(std::string_view name) override;

  std::int64_t classes() const override { return classes_; }

  void check_all_taken() const;

 private:
  std::int64_t as_integer(std::string_view name, const std::string& text) const;
  std::optional<std::string> take(std::string_view name, bool required);

  std::vector<Argument> left_;
  std::int64_t classes_;
  std::string asked_for_;  // the names so far, for messages
};

}  // namespace reel::nn
