#include "reel/core/step_graph.h"

#include <algorithm>
#include <utility>

#include "reel/core/capture.h"

#include "pool.h"

namespace reel {
namespace {

// A step may fail once for a passing reason, as when a layer has just been unfrozen.
constexpr int most_setbacks = 3;

constexpr std::string_view changing_launch =
    "a number, a view or a random stream in the step changes from call to call";

bool is_gone(const Capture::Owner& owner) { return owner.expired(); }

}  // namespace

/// A captured step with all that it relies on.
class StepGraph::Graph {
 public:
  Graph(Capture& capture, std::function<void()> launch, std::unique_ptr<Reservation> memory)
      : launch_(std::move(launch)),
        memory_(std::move(memory)),
        needed_(capture.needed_.begin(), capture.needed_.end()),
        flags_(std::move(capture.flags_)),
        counts_(std::move(capture.counts_)) {
    for (Capture::Flag& flag : flags_) flag.after = *flag.place;
    for (Capture::Count& count : counts_) count.gain = *count.place - count.before;
  }

  /// Empty if a replay would do what the step would.
  std::string_view why_stale(Device device) const {
    if (&memory_->pool() != pool_of(device).get()) return "the context changes between steps";
    if (memory_->is_lost()) return "memory is too short to keep the step's blocks";
    if (std::ranges::any_of(needed_, is_gone)) return "the step's tensors or settings are replaced";
    const auto differs = [](const Capture::Flag& flag) { return *flag.place != flag.before; };
    if (std::ranges::any_of(flags_, differs)) return "the model's mode or gradients keep changing";
    return {};
  }

  void replay() const {
    launch_();
    memory_->count_in_peak();
    for (const Capture::Flag& flag : flags_) *flag.place = flag.after;
    for (const Capture::Count& count : counts_) *count.place += count.gain;
  }

 private:
  std::function<void()> launch_;
  std::unique_ptr<Reservation> memory_;
  std::vector<Capture::Owner> needed_;
  std::vector<Capture::Flag> flags_;
  std::vector<Capture::Count> counts_;
};

StepGraph::StepGraph(Device device) : device_(device) {}

StepGraph::~StepGraph() = default;

Tensor StepGraph::run_plainly(const Step& step, std::string_view why) {
  why_plain_ = why;
  return step();
}

Tensor StepGraph::run(const Step& step) {
  if (Capture::current() != nullptr) return run_plainly(step, "it is part of a larger step");
  if (graph_) {
    const std::string_view stale = graph_->why_stale(device_);
    if (stale.empty()) {
      graph_->replay();
      setbacks_ = 0;
      why_plain_ = {};
      return result_;
    }
    graph_.reset();
    is_warm_ = false;
    set_back(stale);
  }
  // A result is held from call to call in any case, so that a dry run sees the same memory.
  result_ = {};
  if (!device_.is_cuda() || device_.is_dry_run()) {
    result_ = run_plainly(step, "the device is not a GPU");
  } else if (setbacks_ >= most_setbacks) {
    result_ = run_plainly(step, last_setback_);
  } else if (!std::exchange(is_warm_, false)) {
    warm(step);
  } else if (!capture(step)) {
    set_back("the driver refuses to capture the step");
    result_ = run_plainly(step, last_setback_);
  }
  return result_;
}

// Makes the gradients, the optimizer's state and the cuBLAS handle, and loads the kernels.
void StepGraph::warm(const Step& step) {
  Capture capture(device_);
  result_ = run_plainly(step, warm_up);
  warm_launches_ = std::move(capture.launches_);
  is_warm_ = true;
}

bool StepGraph::capture(const Step& step) {
  auto memory = std::make_unique<Reservation>(pool_of(device_));
  Capture capture(device_);
  capture.begin(memory->pool().backend());
  std::exception_ptr error;
  try {
    result_ = step();
  } catch (...) {
    error = std::current_exception();
  }
  const bool is_whole = capture.interruption_.empty();
  std::function<void()> launch = is_whole ? capture.end() : nullptr;
  if (capture.failure_) {
    result_ = {};
    if (is_whole && capture.undo()) return false;
    std::rethrow_exception(capture.failure_);
  }
  if (error) std::rethrow_exception(error);

  why_plain_ = flaw_of(capture);
  if (why_plain_.empty()) {
    memory->settle();
    graph_ = std::make_unique<Graph>(capture, std::move(launch), std::move(memory));
    return true;
  }
  set_back(why_plain_);
  if (why_plain_ == changing_launch) setbacks_ = most_setbacks;  // it may pause by chance
  warm_launches_ = std::move(capture.launches_);
  is_warm_ = true;
  return true;
}

std::string_view StepGraph::flaw_of(const Capture& capture) const {
  if (!capture.interruption_.empty()) return capture.interruption_;
  // A replay would write into such a tensor again, where the step would make another.
  const auto kept = std::ssize(capture.made_) - std::ranges::count_if(capture.made_, is_gone);
  const bool is_only_result = kept == 1 && result_.is_sole_owner();
  if (kept > 0 && !is_only_result) return "the step keeps a tensor that it makes";
  if (std::ranges::any_of(capture.needed_, is_gone)) return "the step frees a tensor that it uses";
  if (!capture.launches_.repeats(warm_launches_)) return changing_launch;
  return {};
}

void StepGraph::set_back(std::string_view why) {
  ++setbacks_;
  last_setback_ = why;
}

}  // namespace reel
