#include "reel/kernels/check_values.h"

#include <span>

#include "reel/core/visit_dtype.h"

namespace reel::kernels {

void run(const Cpu&, const CheckValues& check) {
  visit_floating(check.x.dtype(), [&]<class T>(T) {
    for (const T x : std::span(check.x.data<T>(), check.x.numel())) {
      if (deserves(check.fault, x)) throw_fault({check.fault, x});
    }
  });
}

}  // namespace reel::kernels
