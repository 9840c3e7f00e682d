// An optimizer's arithmetic, as scalar C++ that is written once for both devices:
//
//     struct SignSgd {
//       static constexpr int states = 0;  // numbers kept for each weight, which start at zero
//       template <class T>
//       REEL_HOST_DEVICE auto at(double rate, std::int64_t step) const {  // steps count from 1
//         return [rate = T(rate)](T& weight, T gradient, T* state) { ... };
//       }
//     };
//
// A one-cycle schedule sets the rule's field `momentum`, if it has one.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "reel/kernels/update.h"

namespace reel::nn {

/// A rule, with what a checkpoint must know of it.
struct UpdateRule {
  /// `settings` are all that a resumed run must share with the first. For a rule of your own,
  /// include <reel/extend.h>, which has the kernels.
  template <class Rule>
  UpdateRule(std::string name, const Rule& rule, std::map<std::string, double> settings)
      : name(std::move(name)),
        settings(std::move(settings)),
        launch([rule](Device device, const kernels::UpdateStep& step) {
          kernels::launch(device, kernels::Update<Rule>{step, rule});
        }) {
    for (int i = 0; i != Rule::states; ++i) states.push_back("state" + std::to_string(i));
  }

  std::string name;
  std::map<std::string, double> settings;
  std::map<std::string, bool> switches = {};
  /// Their names in Optimizer::state_dict().
  std::vector<std::string> states;
  std::function<void(Device, const kernels::UpdateStep&)> launch;
};

}  // namespace reel::nn
