// Copies that run beside a GPU's kernels, and the host memory that they need.
#pragma once

#include <cstdint>
#include <memory>

#include "reel/core/context.h"

namespace reel {

/// While this is the current context, new CPU tensors are page-locked, so that a GPU can read them
/// without the host's help.
class PinnedContext {
 public:
  explicit PinnedContext(Device gpu);

 private:
  // A pool that reuses memory maps its large blocks itself, and those would not be page-locked.
  Context context_{{.threads = 1, .reuse_memory = false}};
};

/// A second stream on a GPU. "Kernels" below are those of the current context's own stream.
class CopyStream {
 public:
  /// Waits for the copies.
  virtual ~CopyStream() = default;

  /// Later copies wait for the kernels queued so far. A block from the pool may still be in use by
  /// those, so call this after allocating a destination: the sooner before its upload, the better.
  virtual void follow_kernels() = 0;
  /// Returns at once; the kernels queued from now on wait for the copy.
  virtual void upload(void* to, const void* pinned, std::int64_t bytes) = 0;
  /// Returns when the sources of all uploads may change.
  virtual void wait() = 0;

  /// Returns at once. The bytes are there when a mark that is set after this has been passed.
  virtual void download(void* pinned, const void* from, std::int64_t bytes) = 0;
  /// Sets a mark after the copies queued so far.
  virtual void mark() = 0;
  /// If the copies have passed the oldest mark, removes it and returns true. It does not wait.
  virtual bool pass_mark() = 0;
};

std::unique_ptr<CopyStream> make_copy_stream(Device gpu);

}  // namespace reel
