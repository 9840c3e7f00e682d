// A CUDA graph repeats a step's kernels and nothing else. These are the calls by which the layers
// tell what else a step did, so that a replay either has the step's whole effect or does not
// happen.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <set>
#include <string_view>
#include <vector>

#include "reel/core/launch_log.h"
#include "reel/core/thread_state.h"

namespace reel {

class Backend;

/// One run of a step under a StepGraph, first as a warm-up and then into a graph.
class Capture {
 public:
  using Owner = std::weak_ptr<const void>;

  /// Null unless this thread is in such a run, so that each hook otherwise costs one test.
  static Capture* current() { return this_thread_state.capture; }

  /// Call it before whatever a graph cannot hold. What has been captured so far is launched, and
  /// the rest of the step runs plainly, so no work is lost or done twice. `why` is a literal.
  static void interrupt(std::string_view why) noexcept {
    if (current() != nullptr && current()->backend_ != nullptr) current()->give_up(why);
  }

  // Call these before the step reads or writes the variable. A replay needs `owner` alive.

  void depend_on(const Owner& owner) { is_new(owner, nullptr); }
  /// A replay needs the flag as the step found it, and leaves it as the step did.
  void follow_flag(const Owner& owner, bool& flag);
  /// A replay adds what the step added.
  void follow_count(const Owner& owner, std::uint64_t& count);

  // For tensors and back ends.

  void note_made(const std::shared_ptr<Storage>& storage, Device device);
  void note_used(const Tensor& view, std::int64_t offset, const std::shared_ptr<Storage>& storage);
  /// A launch that the warm-up did not have shows that the step changes from call to call.
  LaunchLog& launches() { return launches_; }
  /// Whether work for this back end goes into a graph at present.
  bool captures(const Backend& backend) const { return backend_ == &backend; }

  ~Capture() { this_thread_state.capture = nullptr; }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

 private:
  friend class StepGraph;

  struct Flag {
    bool* place;
    bool before, after;
  };
  struct Count {
    std::uint64_t* place;
    std::uint64_t before, gain;
  };
  using Owners = std::set<Owner, std::owner_less<>>;

  explicit Capture(Device device) : device_(device) { this_thread_state.capture = this; }
  void begin(Backend& backend);
  /// Launches the graph once, and returns what launches it again. It may set failure_.
  std::function<void()> end() noexcept;
  /// Takes back what the step did on the host, if that is all known.
  bool undo();
  void give_up(std::string_view why) noexcept;
  bool is_new(const Owner& owner, const void* place);

  Device device_;
  Backend* backend_ = nullptr;  // while its stream is capturing
  std::string_view interruption_;
  std::exception_ptr failure_;  // the captured work was lost
  LaunchLog launches_;
  Owners made_, needed_;
  std::set<const void*> followed_;
  std::vector<Flag> flags_;
  std::vector<Count> counts_;
};

}  // namespace reel
