// The graph of a step on several ranks.
#include <algorithm>

#include "reel/core/fail.h"
#include "reel/data/loader.h"
#include "reel/report/graph.h"

namespace reel {
namespace {

using Kind = Graph::Kind;
using Node = Graph::Node;
using Places = std::vector<std::int64_t>;

constexpr int most_replicas = 8;

std::string within(const std::string& scope, const std::string& layer) {
  return layer.empty() ? scope : scope + '.' + layer;
}

// Gradients and weights travel as one row of all trained numbers.
class Builder {
 public:
  explicit Builder(const Graph& model) {
    std::int64_t count = 0;
    for (const Node& node : model.nodes()) {
      if (node.kind != Kind::parameter) continue;
      count += node.shape.numel();
      dtype_ = node.dtype;
    }
    shape_ = {count};
  }

  std::int64_t add(Kind kind, std::string name, std::string layer, Places inputs = {}) {
    nodes.push_back({kind, std::move(name), std::move(layer), shape_, dtype_, std::move(inputs)});
    return std::ssize(nodes) - 1;
  }

  // Returns the place of its gradients. `weights` is where a server's come from.
  std::int64_t add_replica(const Graph& model, const std::string& scope, std::int64_t rows,
                           const Places& weights) {
    const std::int64_t first = std::ssize(nodes);
    const std::int64_t traced_rows = model.nodes().front().shape[0];
    for (Node node : model.nodes()) {
      node.layer = within(scope, node.layer);
      for (std::int64_t& input : node.inputs) input += first;
      const bool has_rows = node.kind == Kind::input || !node.inputs.empty();
      if (has_rows && !node.shape.empty() && node.shape[0] == traced_rows) node.shape[0] = rows;
      if (node.kind == Kind::parameter) node.inputs = weights;
      nodes.push_back(std::move(node));
    }
    return add(Kind::op, "backward", scope, {std::ssize(nodes) - 1});
  }

  std::vector<Node> nodes;

 private:
  Shape shape_;
  DType dtype_ = DType::float32;
};

}  // namespace

Graph::Graph(const nn::Model& model, const Tensor& batch, int ranks, Strategy strategy)
    : Graph(model, batch) {
  const bool has_server = strategy == Strategy::parameter_server;
  const int first = has_server ? 1 : 0;
  if (ranks <= first) fail("Graph: expected more than {} ranks, got {}", first, ranks);
  if (ranks == 1) return;

  Builder builder(*this);
  Places weights;
  if (has_server) weights = {builder.add(Kind::input, "weights", "server_weights")};
  Places gradients;
  const int shown = std::min(ranks, first + most_replicas);
  std::map<std::string, std::string> kinds;
  for (int rank = first; rank < shown; ++rank) {
    const std::string scope = fmt::format("rank_{}", rank);
    // Batch norm cannot trace a single row, so such a replica is traced with two.
    const std::int64_t rows = Shard{rank - first, ranks - first}.size(batch.shape()[0]);
    Shape shape = batch.shape();
    shape[0] = std::max<std::int64_t>(rows, 2);
    const Graph replica(model, Tensor::empty(shape, {batch.dtype(), model.device().dry_run()}));
    gradients.push_back(builder.add_replica(replica, scope, rows, weights));
    for (const auto& [layer, kind] : layer_kinds_) {
      if (!layer.empty()) kinds[within(scope, layer)] = kind;
    }
  }
  if (shown < ranks) {
    const std::string scope = fmt::format("ranks_{}_to_{}", shown, ranks - 1);
    gradients.push_back(builder.add(Kind::op, "replicas", scope, weights));
  }

  // What follows has groups of its own: arrows back into the replicas would tangle the plot.
  const std::string meeting = has_server ? "server_rank_0" : "allreduce";
  const std::int64_t mean = builder.add(Kind::op, "average_gradients", meeting, gradients);
  builder.add(Kind::op, "optimizer_step", has_server ? meeting : "each_rank", {mean});
  nodes_ = std::move(builder.nodes);
  layer_kinds_ = std::move(kinds);
}

}  // namespace reel
