#include "fit/replica.h"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "reel/autograd/batch_peers.h"
#include "reel/autograd/tape.h"
#include "reel/core/fail.h"
#include "reel/distributed/broadcast.h"
#include "reel/distributed/mpi.h"
#include "reel/distributed/tags.h"

#include "fit/step.h"

namespace reel {
namespace {

// Combines up a binomial tree and passes the result down again, so all get the same bits.
class RankPeers final : public BatchPeers {
 public:
  RankPeers(const Ranks& ranks, std::vector<int> members, GradientReducer& reducer)
      : ranks_(ranks), members_(std::move(members)), reducer_(reducer) {}

  void combine(std::span<double> values, Merge merge) override {
    if (mpi::is_rehearsed({})) return merge(values, std::vector(values.begin(), values.end()));
    const auto receive = [&](std::span<double> into, std::size_t from) {
      reducer_.wait(
          mpi::receive(ranks_, std::as_writable_bytes(into), members_[from], statistics_tag));
    };
    const auto send = [&](std::size_t to) {
      reducer_.wait(mpi::send(ranks_, std::as_bytes(values), members_[to], statistics_tag));
    };
    const std::size_t own = std::ranges::find(members_, ranks_.rank()) - members_.begin();
    std::vector<double> more(values.size());
    std::size_t bit = 1;
    for (; bit < members_.size() && (own & bit) == 0; bit *= 2) {
      if (own + bit >= members_.size()) continue;
      receive(more, own + bit);
      merge(values, more);
    }
    if (own > 0) {
      send(own - bit);
      receive(values, own - bit);
    }
    for (bit /= 2; bit > 0; bit /= 2) {
      if (own + bit < members_.size()) send(own + bit);
    }
  }

 private:
  const Ranks& ranks_;
  std::vector<int> members_;
  GradientReducer& reducer_;
};

std::uint64_t hash_of(std::string_view text) { return (RandomStream(0) / text).key(); }

std::vector<Parameter> parameters_of(const nn::Model& model, const nn::Optimizer& optimizer) {
  std::vector<Parameter> all = model.parameters();
  std::set<ParameterId> known;
  for (const Parameter& parameter : all) known.insert(&parameter.value());
  for (const Parameter& parameter : optimizer.parameters()) {
    if (known.contains(&parameter.value())) continue;
    const Tensor& value = parameter.value();
    if (value.dtype() != model.dtype() || value.device() != model.device()) {
      fail(
          "DataParallel: the model is {} on {}, but the optimizer has a parameter that is {} on {}",
          to_string(model.dtype()), to_string(model.device()), to_string(value.dtype()),
          to_string(value.device()));
    }
    all.push_back(parameter);
  }
  return all;
}

std::vector<Tensor> buffers_of(const nn::Model& model) {
  Tensors saved = model.state_dict();
  for (const nn::NamedParameter& named : model.named_parameters()) saved.erase(named.name);
  std::vector<Tensor> buffers;
  for (const Tensors& kind : {saved, model.training_state()}) {
    for (const auto& [name, buffer] : kind) buffers.push_back(buffer);
  }
  return buffers;
}

}  // namespace

Replica::Replica(nn::Model& model, nn::Optimizer& optimizer, const ParallelOptions& options,
                 Texts settings)
    : model_(model),
      optimizer_(optimizer),
      options_(options),
      shard_(shard_of(options)),
      ranks_(options.ranks),
      connected_(ranks_.size() > 1 && !mpi::is_rehearsed(model.device())),
      needs_two_rows_(needs_two_rows(model)),
      parameters_(parameters_of(model, optimizer)),
      buffers_(buffers_of(model)) {
  if (connected_) {
    agree(std::move(settings));
    ranks_ = mpi::split(ranks_, 0);
    for (const Parameter& parameter : parameters_) broadcast_into(ranks_, parameter.edit());
    for (const Tensor& buffer : buffers_) {
      broadcast_into(ranks_, buffer);
      packed_buffers_.resize(packed_buffers_.size() + memory_of(buffer).size());
    }
    if (!has_server()) {
      const Tensors state = broadcast(ranks_, optimizer.state_dict());
      if (ranks_.rank() != 0) optimizer.load_state_dict(state);
    }
  }
  follow_freezing();
}

void Replica::agree(Texts settings) {
  std::string layout;
  const auto describe = [&](const Tensor& tensor) {
    layout += fmt::format("{} {} {};", to_string(tensor.dtype()), to_string(tensor.shape()),
                          to_string(tensor.strides()));
  };
  for (const Parameter& parameter : parameters_) describe(parameter.value());
  for (const Tensor& buffer : buffers_) describe(buffer);
  for (const Parameter& parameter : optimizer_.parameters()) describe(parameter.value());

  settings["the model's layout"] = fmt::format("{} parameters with the fingerprint {:016x}",
                                               model_.parameter_count(), hash_of(layout));
  settings["strategy"] = to_string(options_.strategy);
  settings["global_batch_norm"] = fmt::to_string(options_.global_batch_norm);
  settings.merge(optimizer_.settings());
  ranks_.require_same(settings);
}

// Frozen parameters do not travel, and a loop may freeze or unfreeze some between steps.
std::uint64_t Replica::follow_freezing() {
  if (ranks_.size() == 1) return 0;
  std::string pattern;
  for (const Parameter& parameter : parameters_) pattern += parameter.requires_grad() ? '1' : '0';
  const std::uint64_t frozen = hash_of(pattern);
  if (!reducer_ || frozen != frozen_) {
    std::vector<Parameter> learned = parameters_;
    std::erase_if(learned, [](const Parameter& parameter) { return !parameter.requires_grad(); });
    reducer_.reset();  // its buffers go before the new ones come
    reducer_ = std::make_unique<GradientReducer>(
        ranks_, learned, TensorOptions{model_.dtype(), model_.device()}, meter_);
  }
  return frozen_ = frozen;
}

GlobalLoss Replica::backward(const Batch& own, const MeanLoss& mean_loss,
                             std::int64_t micro_batch_size) {
  if (micro_batch_size < 0) {
    fail("DataParallel: micro_batch_size must be 0 or more, got {}", micro_batch_size);
  }
  if (own.x.defined() && own.x.dim() == 0) {
    fail("DataParallel: the batch's x needs a first dimension that counts rows");
  }
  meter_.begin_step();
  const std::int64_t own_rows = own.x.defined() ? own.x.size(0) : 0;
  const int parts = own_rows == 0 ? 0 : parts_of(own_rows, micro_batch_size, needs_two_rows_);
  const Portions portions = gather({own_rows, parts, follow_freezing()});
  std::int64_t rows = 0;
  for (const Portion& portion : portions) rows += portion.rows;
  if (rows == 0) fail("DataParallel: the batch has no rows on any rank");

  if (reducer_) begin_sum(portions);
  const std::vector<Tensor> losses = run_parts(own, mean_loss, portions, rows);

  // One message says which parameters have a gradient anywhere, and what the loss is.
  std::vector<double> sums = reducer_ ? reducer_->end_backward() : std::vector<double>();
  double& total = sums.emplace_back();
  for (int part = 0; part < parts && !model_.device().is_dry_run(); ++part) {
    total += losses[part].item<double>() * double(Shard{part, parts}.size(own_rows));
  }
  if (connected_) {
    reducer_->wait(mpi::allreduce(ranks_, mpi::buffer(std::span(sums))));
    share_buffers(portions);
  } else if (reducer_) {
    std::fill(sums.begin(), sums.end() - 1, 1);  // rehearsed: other ranks may use any parameter
  }
  if (reducer_) reducer_->end_sum(std::span(sums).first(sums.size() - 1));
  return {total / double(rows), rows};
}

GlobalLoss Replica::backward(const Batch& own, const Loss& loss, std::int64_t micro_batch_size) {
  return backward(own, mean_loss_of(model_, loss), micro_batch_size);
}

Replica::Portions Replica::gather(Portion own) {
  // A rehearsal has no ranks to ask. What it allocates depends on its own rows alone.
  Portions all(ranks_.size(), {std::max<std::int64_t>(own.rows, 1), own.parts, own.frozen});
  if (has_server()) all[0].rows = all[0].parts = 0;
  all[ranks_.rank()] = own;
  if (connected_) reducer_->wait(mpi::allgather(ranks_, std::as_writable_bytes(std::span(all))));

  if (has_server() && all[0].rows > 0) {
    fail(
        "DataParallel: rank 0 is the parameter server, and computes no batch, but it has {} rows; "
        "give the loader shard()",
        all[0].rows);
  }
  for (int rank = 1; rank < ranks_.size(); ++rank) {
    if (all[rank].frozen == all[0].frozen) continue;
    fail("DataParallel: ranks 0 and {} have frozen different parameters", rank);
  }
  return all;
}

void Replica::begin_sum(const Portions& portions) {
  Exchange::Route route{
      .dealt = !has_server(), .senders = ranks_with_rows(portions), .returns = !has_server()};
  // The gradients of earlier calls are sums already, so only one rank may bring them in again.
  if (ranks_.rank() != (has_server() ? 0 : route.senders.front())) {
    for (const Parameter& parameter : parameters_) parameter.zero_grad();
  }
  reducer_->begin_sum(std::move(route));
}

// Returns each part's mean loss, unread, so that the host does not wait for a GPU.
std::vector<Tensor> Replica::run_parts(const Batch& own, const MeanLoss& mean_loss,
                                       const Portions& portions, std::int64_t rows) {
  std::int64_t rows_before = 0;
  for (int rank = 0; rank < ranks_.rank(); ++rank) rows_before += portions[rank].rows;
  const Portion portion = portions[ranks_.rank()];

  SplitBatch::Parts parts = micro_batches(own, static_cast<int>(portion.parts), rows);
  if (reducer_) {
    parts.sum_over_ranks = [&](double weight) {
      RankPeers(ranks_, ranks_with_rows(portions), *reducer_)
          .combine({&weight, 1}, BatchPeers::add);
      return weight;
    };
  }
  SplitBatch whole(model_, mean_loss, std::move(parts));

  std::vector<Tensor> losses;
  std::optional<RankPeers> peers;
  const auto find_peers = [&](std::int64_t part) {
    std::vector<int> members = peers_in_part(portions, static_cast<int>(part));
    whole.peers =
        members.size() > 1 ? &peers.emplace(ranks_, std::move(members), *reducer_) : nullptr;
  };
  const auto finish = [&](const SplitBatch::Pass& pass) {
    expect_one_number("DataParallel", pass.mean_loss, model_.device());
    losses.push_back(pass.mean_loss.value());
    if (pass.part + 1 == portion.parts && reducer_) return reducer_->send_during(pass.backward);
    pass.backward(nullptr);
  };
  whole.accumulate(rows_before, finish, find_peers);
  return losses;
}

std::vector<int> Replica::ranks_with_rows(const Portions& portions) {
  std::vector<int> ranks;
  for (int rank = 0; rank < std::ssize(portions); ++rank) {
    if (portions[rank].rows > 0) ranks.push_back(rank);
  }
  return ranks;
}

// The ranks whose rows make up one batch for batch norm. A single row has no variance, so where a
// rank has only one, the statistics are global whatever the options say.
std::vector<int> Replica::peers_in_part(const Portions& portions, int part) const {
  std::vector<int> members;
  bool global = options_.global_batch_norm;
  for (int rank = 0; rank < ranks_.size(); ++rank) {
    const Portion& portion = portions[rank];
    if (part >= portion.parts) continue;
    members.push_back(rank);
    global |= Shard{part, static_cast<int>(portion.parts)}.size(portion.rows) == 1;
  }
  return global ? members : std::vector<int>();
}

// Running statistics and dropout's counts, from the first rank that has missed no part.
void Replica::share_buffers(const Portions& portions) {
  if (packed_buffers_.empty()) return;
  const auto source =
      static_cast<int>(std::ranges::max_element(portions, {}, &Portion::parts) - portions.begin());
  const auto for_each_buffer = [&](const auto& copy) {
    std::span rest(packed_buffers_);
    for (const Tensor& buffer : buffers_) {
      const std::size_t size = memory_of(buffer).size();
      copy(buffer, rest.first(size));
      rest = rest.subspan(size);
    }
  };
  if (ranks_.rank() == source) for_each_buffer(read_bytes);
  reducer_->wait(mpi::broadcast(ranks_, packed_buffers_, source));
  if (ranks_.rank() != source) for_each_buffer(write_bytes);
}

void Replica::step() {
  meter_.begin_step();
  if (updates()) optimizer_.step();
  if (has_server()) reducer_->send_weights();
  meter_.end_step();
}

StepCost Replica::cost() const {
  return connected_ ? meter_.cost(ranks_, shard_.count > 0) : StepCost{};
}

}  // namespace reel
