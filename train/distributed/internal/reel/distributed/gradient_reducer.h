#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <unordered_map>
#include <vector>

#include "reel/autograd/backward_listener.h"
#include "reel/distributed/buckets.h"
#include "reel/distributed/exchange.h"
#include "reel/distributed/step_meter.h"

namespace reel {

/// Moves the gradients and weights of a fixed list of parameters, and books the time on a meter.
///
/// Buckets leave in the reverse order of the list, each as soon as backward has finished it and
/// those before it. So the order is the same on every rank, whatever its tape holds. In a rehearsal
/// the gradients get their memory, and nothing moves.
class GradientReducer {
 public:
  GradientReducer(const Ranks& ranks, const std::vector<Parameter>& parameters,
                  TensorOptions options, StepMeter& meter);

  // A sum of gradients is these calls in this order. A rank without rows leaves out the second.

  void begin_sum(Exchange::Route route);
  /// Runs the last backward pass, and sends the gradients meanwhile.
  void send_during(const std::function<void(BackwardListener*)>& backward);
  /// Sends the rest, with zeros for what this rank has no gradient of. Returns a number for each
  /// parameter: 1 if it has one, else 0.
  std::vector<double> end_backward();
  /// Takes those numbers, summed over the ranks. A parameter is left with a gradient if some rank
  /// had one, and this rank gets the sums.
  void end_sum(std::span<const double> contributions);

  /// From rank 0 to the others.
  void send_weights();

  /// For a small message; the gradients go on moving.
  void wait(mpi::Request request);

 private:
  class Listener;

  void complete(std::size_t parameter);
  void advance();
  void wait_until(const std::function<bool()>& done);
  void drain();

  bool is_first_rank_, rehearsed_;
  StepMeter& meter_;
  Buckets buckets_;
  Exchange exchange_;
  std::unordered_map<ParameterId, std::size_t> places_;

  bool gets_sums_ = false;
  Buckets::Part part_ = &Parameter::grad;  // what is travelling
  std::vector<bool> complete_;
  std::vector<double> contributes_;
  // Counts from the list's start: of parameters that are complete, of buckets that are on their
  // way to the host, and of those that the exchange has.
  std::size_t ready_ = 0, packed_ = 0, offered_ = 0;
  bool advancing_ = false;
};

}  // namespace reel
