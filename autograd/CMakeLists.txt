reel_layer(autograd USES kernels SOURCES
  src/gradcheck.cpp
  src/gradient.cpp
  src/tape.cpp
  src/var.cpp
  src/ops/activations.cpp
  src/ops/arithmetic.cpp
  src/ops/batch_norm.cpp
  src/ops/convolution.cpp
  src/ops/losses.cpp
  src/ops/matmul.cpp
  src/ops/pooling.cpp
  src/ops/reductions.cpp
  src/ops/shapes.cpp
  src/ops/support.cpp)
