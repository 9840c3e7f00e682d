#include "reel/core/tracer.h"

#include <utility>

namespace reel {

Tracer::Tracer(bool hears_dry_runs)
    : hears_dry_runs_(hears_dry_runs), outer_(std::exchange(this_thread_state.tracer, this)) {}

void Tracer::stop() { leave_chain(this_thread_state.tracer, this, &Tracer::outer_); }

}  // namespace reel
