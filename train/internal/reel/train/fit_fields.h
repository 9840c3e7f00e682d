// The plain fields of FitOptions, stated once. The table drives their checks, their flags, what a
// checkpoint holds of them, and which of them a run keeps when only its steps are timed.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "reel/train/fit_options.h"

namespace reel {

struct FitField {
  enum class Effect : std::uint8_t {
    step,    ///< It changes what a step computes.
    course,  ///< It changes what else a run does or records.
    none,    ///< A resumed run may change it, or knows it from the schedule.
  };
  /// A number is never negative.
  template <class T>
  using Place = std::function<T&(FitOptions&)>;

  /// In messages and checkpoints.
  std::string name;
  std::variant<Place<std::int64_t>, Place<double>, Place<bool>> place;
  Effect effect;

  /// Empty if the programs declare the flag themselves. That of a bool reverses its default.
  std::string flag = {}, help = {};
  /// For the flag.
  std::int64_t least = 0;
  bool is_duration = false;

  template <class T>
  T default_value() const {
    FitOptions defaults;
    return std::get<Place<T>>(place)(defaults);
  }
};

const std::vector<FitField>& fit_fields();

/// Calls visit(field, value) for each field.
template <class Visit>
void for_each_field(FitOptions& options, const Visit& visit) {
  for (const FitField& field : fit_fields()) {
    std::visit([&](const auto& place) { visit(field, place(options)); }, field.place);
  }
}

}  // namespace reel
