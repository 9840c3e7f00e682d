#include "parallel/broadcast.h"

#include <sstream>
#include <vector>

#include <fmt/format.h>

#include "reel/core/backend.h"
#include "reel/core/context.h"
#include "reel/core/error.h"
#include "reel/train/mpi.h"

#include "parallel/buckets.h"

namespace reel {
namespace {

// The dtype, and then each dimension's size and stride.
std::string layout_of(const Tensor& tensor) {
  std::string text = fmt::to_string(static_cast<int>(tensor.dtype()));
  for (int dim = 0; dim < tensor.dim(); ++dim) {
    text += fmt::format(" {} {}", tensor.size(dim), tensor.stride(dim));
  }
  return text;
}

Tensor empty_with(const std::string& layout) {
  std::istringstream numbers(layout);
  int dtype = 0;
  numbers >> dtype;
  Shape shape;
  Strides strides;
  for (std::int64_t size = 0, stride = 0; numbers >> size >> stride;) {
    shape.push_back(size);
    strides.push_back(stride);
  }
  return Tensor::empty({shape.numel()}, {static_cast<DType>(dtype)}).as_strided(shape, strides);
}

}  // namespace

void read_bytes(const Tensor& tensor, std::span<std::byte> host) {
  if (host.empty()) return;
  backend_of(tensor.device()).download(host.data(), tensor.raw_data(), std::ssize(host));
}

void write_bytes(const Tensor& tensor, std::span<const std::byte> host) {
  if (host.empty()) return;
  backend_of(tensor.device()).upload(tensor.raw_data(), host.data(), std::ssize(host));
}

void broadcast_into(const Ranks& ranks, const Tensor& tensor) {
  if (tensor.numel() == 0) return;
  if (tensor.device().is_cpu()) return mpi::broadcast(ranks, memory_of(tensor), 0).wait();
  std::vector<std::byte> host(memory_of(tensor).size());
  if (ranks.rank() == 0) read_bytes(tensor, host);
  mpi::broadcast(ranks, host, 0).wait();
  if (ranks.rank() != 0) write_bytes(tensor, host);
}

Texts broadcast(const Ranks& ranks, const Texts& texts) {
  std::string message;
  for (const auto& [name, text] : texts) {
    message += fmt::format("{} {} {}{}", name.size(), text.size(), name, text);
  }
  std::istringstream stream(ranks.broadcast(message));
  const auto next = [&](std::size_t size) {
    std::string text(size, '\0');
    stream.read(text.data(), std::ssize(text));
    return text;
  };
  Texts received;
  for (std::size_t name_size = 0, text_size = 0; stream >> name_size >> text_size;) {
    stream.ignore();
    std::string& text = received[next(name_size)];
    text = next(text_size);
  }
  return received;
}

Tensors broadcast(const Ranks& ranks, const Tensors& tensors) {
  Texts layouts;
  for (const auto& [name, tensor] : tensors) layouts[name] = layout_of(tensor);
  layouts = broadcast(ranks, layouts);

  Tensors received;
  if (ranks.rank() == 0) {
    received = tensors;
  } else {
    const Context unlimited({.threads = 1});
    for (const auto& [name, layout] : layouts) received[name] = empty_with(layout);
  }
  for (const auto& [name, tensor] : received) broadcast_into(ranks, tensor);
  return received;
}

Scores broadcast(const Ranks& ranks, const Scores& scores) {
  Checkpoint carrier;
  carrier.put("scores", scores);
  carrier.all_texts() = broadcast(ranks, carrier.all_texts());
  return carrier.scores("scores");
}

Checkpoint broadcast(const Ranks& ranks, Checkpoint checkpoint) {
  checkpoint.all_texts() = broadcast(ranks, checkpoint.all_texts());
  checkpoint.all_tensors() = broadcast(ranks, checkpoint.all_tensors());
  return checkpoint;
}

void on_first_rank(const Ranks& ranks, const std::function<void()>& work) {
  if (ranks.size() == 1) return work();
  // After a mark, so that an empty message is not taken for success.
  const auto tell = [&](const char* message) { ranks.broadcast(std::string("!") + message); };
  try {
    if (ranks.rank() == 0) work();
  } catch (const std::exception& error) {
    tell(error.what());
    throw;
  } catch (...) {
    tell("rank 0 failed, with an exception that has no message");
    throw;
  }
  if (const std::string told = ranks.broadcast(""); !told.empty()) throw Error(told.substr(1));
}

}  // namespace reel
