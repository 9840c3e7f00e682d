#include "fit/checkpoint_writer.h"

#include <chrono>

#include "reel/core/context.h"
#include "reel/core/stopwatch.h"
#include "reel/io/atomic_file.h"
#include "reel/io/folders.h"
#include "reel/kernels/tensors.h"

namespace reel {
namespace {

namespace fs = std::filesystem;

fs::path with_folder(const fs::path& file) {
  if (file.has_parent_path()) make_folder(file.parent_path());
  return file;
}

}  // namespace

void Snapshot::reserve(const Tensors& tensors) {
  for (const auto& [name, tensor] : tensors) {
    Tensor& copy = copies_[name];
    if (!copy.defined() || copy.shape() != tensor.shape()) {
      copy = Tensor::empty(tensor.shape(), tensor.options());
    }
  }
}

void Snapshot::take(Tensors& tensors) {
  reserve(tensors);
  for (auto& [name, tensor] : tensors) {
    copy(copies_.at(name), tensor);
    tensor = copies_.at(name);
  }
}

CheckpointWriter::CheckpointWriter(fs::path file)
    : file_(std::move(file)), lock_(with_folder(file_)) {
  remove_abandoned_writes(file_);
  const AtomicFile trial(file_);
}

void CheckpointWriter::write_in_background(Checkpoint checkpoint, Device device) {
  const Stopwatch stall;
  finish_pending();
  snapshot_.take(checkpoint.all_tensors());
  Context::current().wait(device);
  pending_ = std::async(std::launch::async, [this, checkpoint = std::move(checkpoint)] {
    const Context own({.threads = 1});  // and so a stream of its own, for the downloads
    return write_file(checkpoint);
  });
  cost_.stall_seconds += stall.seconds();
}

void CheckpointWriter::write(const Checkpoint& checkpoint) {
  const Stopwatch stall;
  finish_pending();
  count(write_file(checkpoint));
  cost_.stall_seconds += stall.seconds();
}

void CheckpointWriter::check() {
  using namespace std::chrono_literals;
  if (pending_.valid() && pending_.wait_for(0s) == std::future_status::ready) finish_pending();
}

CheckpointWriter::Written CheckpointWriter::write_file(const Checkpoint& checkpoint) const {
  const Stopwatch clock;
  const std::int64_t bytes = checkpoint.write(file_);
  return {bytes, clock.seconds()};
}

void CheckpointWriter::count(Written written) {
  ++cost_.count;
  cost_.bytes += written.bytes;
  cost_.write_seconds += written.seconds;
}

void CheckpointWriter::finish_pending() {
  if (pending_.valid()) count(pending_.get());
}

}  // namespace reel
