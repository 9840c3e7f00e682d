# All that reel needs to build, test and plot, without root: see docs/guides/install.md.
name: reel
channels: [conda-forge, nodefaults]
dependencies:
  # Tools. CUDA is used if a toolkit's nvcc is on the PATH, and nvcc 13.0 takes g++ up to 15.
  - gxx_linux-64=14
  - cmake>=3.25
  - ninja
  - ccache
  - pkg-config
  # Libraries
  - cli11
  - eigen
  - fmt
  - libboost-devel
  - libcurl
  - libhwy
  - libjpeg-turbo
  - libpng
  - libzip
  - nlohmann_json
  - pcre2
  - tomlplusplus
  - xxhash
  - zlib
  - zstd
  # Plots. gnuplot draws a letter that no font has over the whole plot.
  - gnuplot
  - fonts-conda-forge
  - font-ttf-noto
  - font-ttf-noto-cjk
  - font-ttf-noto-emoji
  # Tests and benchmarks
  - benchmark
  - gtest
  - libblas
  - python>=3.11
