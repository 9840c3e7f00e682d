#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include <cuda_runtime_api.h>

#include "handles.h"
#include "simulator/queries.h"

namespace reel::sim {

using Work = std::function<void()>;

/// Streams, events and graphs. Work runs as late as CUDA allows: only when the host waits for it,
/// or for work that depends on it. A missing wait thus gives a wrong result every time.
class Streams {
 public:
  cudaStream_t create_stream();
  void destroy(cudaStream_t handle);
  void enqueue(cudaStream_t handle, Work work);
  void synchronize(cudaStream_t handle);
  void finish_all(Order order);

  cudaEvent_t create_event() { return events_.add({}); }
  void destroy(cudaEvent_t handle) { events_.remove(handle); }
  void record(cudaEvent_t handle, cudaStream_t stream_handle);
  void wait(cudaStream_t stream_handle, cudaEvent_t handle);
  void synchronize(cudaEvent_t handle);
  /// Unfinished work is reported once; at the next query it runs, so that polling ends.
  bool query(cudaEvent_t handle);

  void begin_capture(cudaStream_t handle, cudaStreamCaptureMode mode);
  cudaGraph_t end_capture(cudaStream_t handle);
  bool capturing(cudaStream_t handle) { return find(handle)->capture.has_value(); }
  /// Sets the calling thread's mode, and returns the old one.
  static cudaStreamCaptureMode exchange_capture_mode(cudaStreamCaptureMode mode);
  /// For calls that allocate or wait: invalidates the captures that forbid them, and refuses.
  void refuse_if_capturing();
  /// The same for waiting on the whole device, which no capture allows.
  void refuse_if_any_capture();

  cudaGraphExec_t instantiate(cudaGraph_t graph) { return executables_.add(graphs_[graph]); }
  void launch(cudaGraphExec_t executable, cudaStream_t handle);
  /// The most streams that have had graphs waiting to run at one time, since the last call.
  int take_most_replaying() { return std::exchange(most_replaying_, 0); }
  void destroy(cudaGraph_t graph) { graphs_.remove(graph); }
  void destroy(cudaGraphExec_t executable) { executables_.remove(executable); }

 private:
  using Graph = std::shared_ptr<const std::vector<Work>>;

  struct Capture {
    cudaStreamCaptureMode mode;
    std::thread::id thread;
    std::vector<Work> nodes;
    bool invalidated = false;
  };

  struct Stream {
    std::deque<Work> pending;
    std::int64_t done = 0;
    std::int64_t last_graph = 0;  ///< the value of `done` once the last graph has run
    std::optional<Capture> capture;

    std::int64_t submitted() const { return done + std::ssize(pending); }
    void run_until(std::int64_t count);
    bool invalidate_capture();  ///< false if there is none
  };

  /// A point in a stream; with no stream, the event has never been recorded.
  struct Event {
    std::shared_ptr<Stream> stream;
    std::int64_t count = 0;
    bool captured = false;
    bool queried = false;
  };

  const std::shared_ptr<Stream>& find(cudaStream_t handle);
  Event& find_for_host(cudaEvent_t handle);
  void refuse_if(bool (*forbids)(const Capture&));

  Handles<cudaStream_t, std::shared_ptr<Stream>> streams_{"stream"};
  Handles<cudaEvent_t, Event> events_{"event"};
  Handles<cudaGraph_t, Graph> graphs_{"graph"};
  Handles<cudaGraphExec_t, Graph> executables_{"executable graph"};
  int most_replaying_ = 0;
};

}  // namespace reel::sim
