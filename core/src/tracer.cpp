#include "reel/core/tracer.h"

#include <utility>

namespace reel {

Tracer::Tracer(bool hears_dry_runs)
    : hears_dry_runs_(hears_dry_runs), outer_(std::exchange(this_thread_state.tracer, this)) {}

void Tracer::stop() {
  Tracer** link = &this_thread_state.tracer;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link == this) *link = outer_;
}

}  // namespace reel
