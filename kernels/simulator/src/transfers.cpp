#include "transfers.h"

#include <cstring>
#include <vector>

#include "device_access.h"

namespace reel::sim {

constexpr const char* source = "the source of a copy";
constexpr const char* destination = "the destination of a copy";

void Transfers::copy(Range to, Range from, cudaMemcpyKind kind, cudaStream_t stream) {
  if (to.size == 0) return;
  switch (kind) {
    case cudaMemcpyHostToDevice:
      memory_.require_device(to, destination);
      require_host(from, source, stream);
      upload(to, from, stream);
      break;
    case cudaMemcpyDeviceToHost:
      require_host(to, destination, stream);
      memory_.require_device(from, source);
      streams_.enqueue(stream, [this, to, from] {
        run_copy(to, from);
        ++downloads_run_;
      });
      break;
    case cudaMemcpyDeviceToDevice:
      memory_.require_device(to, destination);
      memory_.require_device(from, source);
      if (to.begin < from.end() && from.begin < to.end()) diagnose("a copy overlaps itself");
      streams_.enqueue(stream, [this, to, from] { run_copy(to, from); });
      break;
    default: diagnose("copy kind {} is not modelled", static_cast<int>(kind));
  }
}

void Transfers::fill(Range to, int value, cudaStream_t stream) {
  if (to.size == 0) return;
  memory_.require_device(to, "the destination of a memset");
  streams_.enqueue(stream, [this, to, value] {
    const DeviceAccess access(memory_, "a memset");
    memory_.open(to.begin);
    std::memset(to.begin, value, to.size);
  });
}

void Transfers::require_host(Range range, const char* what, cudaStream_t stream) {
  const Range first(range.begin, 1);
  if (memory_.find_device(first)) diagnose("{} should be host memory, but is on the device", what);
  if (memory_.find_pinned(range)) return;
  if (memory_.find_pinned(first)) diagnose("{} runs outside its pinned allocation", what);
  if (streams_.capturing(stream)) diagnose("{} is pageable, inside a capture", what);
}

void Transfers::upload(Range to, Range from, cudaStream_t stream) {
  if (streams_.capturing(stream)) {  // each replay is meant to see new contents
    streams_.enqueue(stream, [this, to, from] { run_copy(to, from); });
    return;
  }
  streams_.enqueue(stream, [this, to, from, downloads = downloads_run_,
                            snapshot = std::vector(from.begin, from.end())] {
    // A copy to the host that ran in between may have changed the buffer by right.
    if (downloads == downloads_run_ && std::memcmp(snapshot.data(), from.begin, from.size) != 0) {
      diagnose("the host changed the source of a copy before waiting for the copy");
    }
    run_copy(to, from);
  });
}

void Transfers::run_copy(Range to, Range from) {
  const DeviceAccess access(memory_, "a copy");
  memory_.open(to.begin);
  memory_.open(from.begin);
  std::memcpy(to.begin, from.begin, to.size);
}

}  // namespace reel::sim
