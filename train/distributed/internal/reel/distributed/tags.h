// The kinds of messages between replicas, which have a group of their own.
#pragma once

namespace reel {

constexpr int share_tag = 1;       ///< a chunk on its way to its owner
constexpr int sum_tag = 2;         ///< a chunk on its way back
constexpr int statistics_tag = 3;  ///< of batch norm

}  // namespace reel
