// The parts of batch norm that differ when other processes hold more rows of the batch. They wait
// for the device, and take the same memory in a dry run.
#pragma once

#include <utility>

#include "reel/autograd/batch_peers.h"
#include "reel/kernels/batch_norm.h"

namespace reel {

/// Does what launching `statistics` would do on the rows of all the peers. Returns their number.
double measure_with(BatchPeers& peers, const kernels::BatchNormStatistics& statistics);

/// Two contiguous vectors of one length, each summed over the peers.
std::pair<Tensor, Tensor> sums_over(BatchPeers& peers, const Tensor& first, const Tensor& second);

}  // namespace reel
