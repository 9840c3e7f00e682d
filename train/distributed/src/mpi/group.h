#pragma once

#include <memory>
#include <utility>

#include "reel/distributed/ranks.h"

#include "mpi/channel.h"
#include "mpi/machine.h"

namespace reel::mpi {

/// What a Ranks stands for.
struct Group {
  std::unique_ptr<Channel> channel;
  Place place;

  /// Null for a process alone.
  static const Group* of(const Ranks& ranks) { return ranks.group_.get(); }
  Ranks as_ranks() && {
    Ranks ranks;
    ranks.group_ = std::make_shared<const Group>(std::move(*this));
    return ranks;
  }
};

}  // namespace reel::mpi
