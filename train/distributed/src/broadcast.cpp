#include "reel/distributed/broadcast.h"

#include <vector>

#include "reel/core/backend.h"
#include "reel/core/context.h"
#include "reel/core/error.h"
#include "reel/distributed/buckets.h"
#include "reel/distributed/mpi.h"
#include "reel/io/message.h"

namespace reel {
namespace {

nlohmann::json broadcast_value(const Ranks& ranks, const nlohmann::json& value) {
  return from_message(ranks.broadcast(to_message(value)));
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

std::map<std::string, std::string> broadcast(const Ranks& ranks,
                                             const std::map<std::string, std::string>& texts) {
  return broadcast_value(ranks, texts);
}

std::map<std::string, double> broadcast(const Ranks& ranks,
                                        const std::map<std::string, double>& numbers) {
  return broadcast_value(ranks, numbers);
}

std::map<std::string, Tensor> broadcast(const Ranks& ranks,
                                        const std::map<std::string, Tensor>& tensors) {
  nlohmann::json layouts = nlohmann::json::object();
  for (const auto& [name, tensor] : tensors) layouts[name] = layout_of(tensor);
  layouts = broadcast_value(ranks, layouts);

  std::map<std::string, Tensor> received;
  if (ranks.rank() == 0) {
    received = tensors;
  } else {
    const Context unlimited({.threads = 1});
    for (const auto& [name, layout] : layouts.items()) received[name] = empty_with(layout);
  }
  for (const auto& [name, tensor] : received) broadcast_into(ranks, tensor);
  return received;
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
