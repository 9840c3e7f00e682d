#include "streams.h"

#include <algorithm>
#include <utility>

namespace reel::sim {
namespace {

thread_local cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

}  // namespace

void Streams::Stream::run_until(std::int64_t count) {
  while (done < count) {
    const Work work = std::move(pending.front());
    pending.pop_front();
    ++done;
    work();
  }
}

bool Streams::Stream::invalidate_capture() {
  if (capture) capture->invalidated = true;
  return capture.has_value();
}

const std::shared_ptr<Streams::Stream>& Streams::find(cudaStream_t handle) {
  if (!handle || handle == cudaStreamLegacy || handle == cudaStreamPerThread) {
    diagnose("use of the default stream; name a stream");
  }
  return streams_[handle];
}

cudaStream_t Streams::create_stream() { return streams_.add(std::make_shared<Stream>()); }

void Streams::destroy(cudaStream_t handle) {
  Stream& stream = *find(handle);
  if (stream.capture) diagnose("a stream is destroyed in the middle of a capture");
  stream.run_until(stream.submitted());
  streams_.remove(handle);
}

void Streams::enqueue(cudaStream_t handle, Work work) {
  Stream& stream = *find(handle);
  if (!stream.capture) {
    stream.pending.push_back(std::move(work));
    return;
  }
  if (stream.capture->invalidated) throw Refusal{cudaErrorStreamCaptureInvalidated};
  stream.capture->nodes.push_back(std::move(work));
}

void Streams::synchronize(cudaStream_t handle) {
  Stream& stream = *find(handle);
  if (stream.invalidate_capture()) throw Refusal{cudaErrorStreamCaptureUnsupported};
  refuse_if_capturing();
  stream.run_until(stream.submitted());
}

void Streams::finish_all(Order order) {
  std::vector<Stream*> streams;
  for (const auto& [handle, stream] : streams_.all()) streams.push_back(stream.get());
  if (order == Order::reversed) std::ranges::reverse(streams);
  for (Stream* stream : streams) stream->run_until(stream->submitted());
}

void Streams::record(cudaEvent_t handle, cudaStream_t stream_handle) {
  const std::shared_ptr<Stream>& stream = find(stream_handle);
  events_[handle] = {stream, stream->submitted(), stream->capture.has_value()};
}

void Streams::wait(cudaStream_t stream_handle, cudaEvent_t handle) {
  const std::shared_ptr<Stream>& stream = find(stream_handle);
  const Event event = events_[handle];  // a later record does not move this wait
  if (!event.stream) return;
  if (event.captured) {
    if (event.stream == stream && stream->capture) return;
    diagnose("a wait for a captured event from outside its capturing stream is not modelled");
  }
  if (stream->invalidate_capture()) throw Refusal{cudaErrorStreamCaptureIsolation};
  enqueue(stream_handle, [event] { event.stream->run_until(event.count); });
}

Streams::Event& Streams::find_for_host(cudaEvent_t handle) {
  Event& event = events_[handle];
  if (event.captured) {
    event.stream->invalidate_capture();
    throw Refusal{cudaErrorCapturedEvent};
  }
  refuse_if_capturing();
  return event;
}

void Streams::synchronize(cudaEvent_t handle) {
  const Event& event = find_for_host(handle);
  if (event.stream) event.stream->run_until(event.count);
}

bool Streams::query(cudaEvent_t handle) {
  Event& event = find_for_host(handle);
  if (!event.stream) return true;
  if (std::exchange(event.queried, true)) event.stream->run_until(event.count);
  return event.stream->done >= event.count;
}

void Streams::begin_capture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  Stream& stream = *find(handle);
  if (stream.capture) throw Refusal{cudaErrorIllegalState};
  stream.capture = Capture{mode, std::this_thread::get_id()};
}

cudaGraph_t Streams::end_capture(cudaStream_t handle) {
  std::optional<Capture> capture = std::exchange(find(handle)->capture, std::nullopt);
  if (!capture) throw Refusal{cudaErrorIllegalState};
  if (capture->mode != cudaStreamCaptureModeRelaxed &&
      capture->thread != std::this_thread::get_id()) {
    throw Refusal{cudaErrorStreamCaptureWrongThread};
  }
  if (capture->invalidated) throw Refusal{cudaErrorStreamCaptureInvalidated};
  return graphs_.add(std::make_shared<std::vector<Work>>(std::move(capture->nodes)));
}

void Streams::refuse_if(bool (*forbids)(const Capture&)) {
  bool refused = false;
  for (const auto& entry : streams_.all()) {
    std::optional<Capture>& capture = entry.second->capture;
    if (!capture || !forbids(*capture)) continue;
    capture->invalidated = true;
    refused = true;
  }
  if (refused) throw Refusal{cudaErrorStreamCaptureUnsupported};
}

cudaStreamCaptureMode Streams::exchange_capture_mode(cudaStreamCaptureMode mode) {
  return std::exchange(thread_mode, mode);
}

void Streams::refuse_if_capturing() {
  refuse_if([](const Capture& capture) {
    const auto either_is = [&](auto mode) { return capture.mode == mode || thread_mode == mode; };
    if (either_is(cudaStreamCaptureModeRelaxed)) return false;
    return capture.thread == std::this_thread::get_id() ||
           !either_is(cudaStreamCaptureModeThreadLocal);
  });
}

void Streams::refuse_if_any_capture() {
  refuse_if([](const Capture&) { return true; });
}

void Streams::launch(cudaGraphExec_t executable, cudaStream_t handle) {
  if (capturing(handle)) diagnose("a graph launch inside a capture is not modelled");
  enqueue(handle, [graph = executables_[executable]] {
    for (const Work& node : *graph) node();
  });
  find(handle)->last_graph = find(handle)->submitted();
  const auto replaying = std::ranges::count_if(streams_.all(), [](const auto& entry) {
    return entry.second->done < entry.second->last_graph;
  });
  most_replaying_ = std::max(most_replaying_, static_cast<int>(replaying));
}

}  // namespace reel::sim
