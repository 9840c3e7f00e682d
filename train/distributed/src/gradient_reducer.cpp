#include "reel/distributed/gradient_reducer.h"

#include <utility>

#include "reel/core/fail.h"
#include "reel/core/progress_hook.h"
#include "reel/distributed/mpi.h"
#include "reel/kernels/profile_section.h"

namespace reel {
namespace {

// A look at the network costs a few microseconds.
constexpr double seconds_between_looks = 250e-6;

}  // namespace

// MPI moves data only inside its own calls, so they are made all through the backward pass.
class GradientReducer::Listener final : public BackwardListener, ProgressHook {
 public:
  explicit Listener(GradientReducer& reducer) : reducer_(reducer) {}

  void throw_any_error() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  void begin(std::span<const ParameterId> parameters) override {
    const bool nested = std::exchange(begun_, true);
    std::vector<bool> reached(reducer_.places_.size());
    for (const ParameterId parameter : parameters) {
      const auto found = reducer_.places_.find(parameter);
      if (found == reducer_.places_.end()) continue;
      if (nested) {
        fail(
            "DataParallel: a backward function runs a tape of its own on the model's parameters, "
            "whose gradients may have been sent already; make them inputs of the op");
      }
      reached[found->second] = true;
    }
    for (std::size_t i = 0; i < reached.size(); ++i) {
      if (!reached[i] && !nested) reducer_.complete(i);
    }
  }

  void complete(ParameterId parameter) override {
    const auto found = reducer_.places_.find(parameter);
    if (found != reducer_.places_.end()) reducer_.complete(found->second);
    poll();
    throw_any_error();
  }

  void poll() noexcept override {
    if (error_ || since_look_.seconds() < seconds_between_looks) return;
    try {
      reducer_.advance();
    } catch (...) {
      error_ = std::current_exception();
    }
    since_look_.restart();
  }

  GradientReducer& reducer_;
  bool begun_ = false;
  Stopwatch since_look_;
  std::exception_ptr error_;  // which cannot pass through a kernel
};

GradientReducer::GradientReducer(const Ranks& ranks, const std::vector<Parameter>& parameters,
                                 TensorOptions options, StepMeter& meter)
    : is_first_rank_(ranks.rank() == 0),
      rehearsed_(mpi::is_rehearsed(options.device)),
      meter_(meter),
      buckets_({parameters.rbegin(), parameters.rend()}, options),
      exchange_(
          ranks, buckets_.total_bytes(),
          {options.dtype, options.device.is_dry_run() ? Device::cpu().dry_run() : Device::cpu()}) {
  for (const Parameter& parameter : buckets_.parameters()) {
    places_.emplace(&parameter.value(), places_.size());
  }
}

void GradientReducer::begin_sum(Exchange::Route route) {
  gets_sums_ = route.returns || is_first_rank_;
  exchange_.start(std::move(route));
  part_ = &Parameter::grad;
  complete_.assign(places_.size(), false);
  contributes_.assign(places_.size(), 0);
  ready_ = packed_ = offered_ = 0;
}

void GradientReducer::send_during(const std::function<void(BackwardListener*)>& backward) {
  Listener listener(*this);
  backward(&listener);
  listener.throw_any_error();
}

void GradientReducer::complete(std::size_t parameter) {
  if (complete_[parameter]) return;
  complete_[parameter] = true;
  contributes_[parameter] = buckets_.parameters()[parameter].has_grad() ? 1 : 0;
  ensure_gradient(buckets_.parameters()[parameter]);
  while (ready_ < complete_.size() && complete_[ready_]) ++ready_;
  if (rehearsed_) return;
  for (; packed_ < buckets_.size() && buckets_.end_of(packed_) <= ready_; ++packed_) {
    buckets_.pack(packed_, part_);
  }
}

std::vector<double> GradientReducer::end_backward() {
  for (std::size_t i = 0; i < complete_.size(); ++i) complete(i);
  std::int64_t moved = 0;
  // Until a GPU has handed over its last bucket, it is still computing.
  mpi::wait_until([&] {
    moved = exchange_.bytes_moved();
    advance();
    return offered_ == packed_;
  });
  meter_.totals.moved_early += moved;
  return contributes_;
}

void GradientReducer::end_sum(std::span<const double> contributions) {
  drain();
  meter_.totals.moved += exchange_.bytes_moved();
  if (gets_sums_ && !rehearsed_) {
    const Stopwatch clock;
    buckets_.unpack(part_);
    meter_.totals.communication += clock.seconds();
  }
  for (std::size_t i = 0; i < contributions.size(); ++i) {
    if (!gets_sums_ || contributions[i] == 0) buckets_.parameters()[i].zero_grad();
  }
}

void GradientReducer::send_weights() {
  if (rehearsed_) return;
  exchange_.start({.dealt = false, .senders = {}, .returns = true});
  part_ = is_first_rank_ ? &Parameter::value : &Parameter::edit;
  packed_ = buckets_.size();
  for (offered_ = 0; !is_first_rank_ && offered_ < packed_; ++offered_) {
    exchange_.offer(buckets_.bytes(offered_, part_));
  }
  for (std::size_t i = offered_; i < packed_; ++i) buckets_.pack(i, part_);

  // Until the first weights come, the server is still at its sums and its update.
  wait_until([&] { return exchange_.bytes_moved() > 0 || exchange_.idle(); });
  drain();
  if (!is_first_rank_) buckets_.unpack(part_);
}

void GradientReducer::advance() {
  if (std::exchange(advancing_, true)) return;  // the exchange's own sums are tasks too
  const Stopwatch clock;
  for (; offered_ < packed_ && buckets_.packed_one(); ++offered_) {
    exchange_.offer(buckets_.bytes(offered_, part_));
  }
  if (exchange_.advance()) meter_.totals.communication += clock.seconds();
  advancing_ = false;
}

void GradientReducer::wait(mpi::Request request) {
  wait_until([&] { return request.test(); });
}

void GradientReducer::wait_until(const std::function<bool()>& done) {
  const ProfileSection section("waiting");
  StepMeter::Totals& totals = meter_.totals;
  const double communication = totals.communication;
  const Stopwatch clock;
  mpi::wait_until([&] {
    advance();
    return done();
  });
  totals.waiting += clock.seconds() - (totals.communication - communication);
}

// Every rank has all that it is to send by now, so the whole time is the network's.
void GradientReducer::drain() {
  const ProfileSection section("communication");
  const double communication = meter_.totals.communication;
  const Stopwatch clock;
  mpi::wait_until([&] {
    advance();
    return offered_ == packed_ && exchange_.idle();
  });
  meter_.totals.communication = communication + clock.seconds();
  meter_.totals.bytes_sent += exchange_.bytes_sent();
}

}  // namespace reel
