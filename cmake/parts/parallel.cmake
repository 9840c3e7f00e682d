target_sources(reel_autograd PRIVATE autograd/src/ops/batch_norm_peers.cpp)
target_sources(reel_train PRIVATE
  train/src/parallel/broadcast.cpp
  train/src/parallel/buckets.cpp
  train/src/parallel/data_parallel.cpp
  train/src/parallel/exchange.cpp
  train/src/parallel/replica.cpp
  train/src/parallel/step_meter.cpp
  train/src/parallel/traffic.cpp)
