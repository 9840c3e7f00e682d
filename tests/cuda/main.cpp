#include <cstdlib>
#include <iostream>

#include <gmock/gmock.h>

#include "reel/core/error.h"

#include "support/device.h"

int main(int argc, char** argv) {
  ::testing::InitGoogleMock(&argc, argv);
  setenv("REEL_TEST_DEVICE", "cuda", /*replace=*/0);
  try {
    const reel::Context context;
    const std::string device = describe(reel::testing::test_device());
    std::cout << "device: " << device << '\n';
  } catch (const reel::Error& error) {
    std::cout << error.what() << '\n';
    constexpr int skipped = 77;  // CTest's SKIP_RETURN_CODE
    return reel::Device::cuda_count() == 0 ? skipped : EXIT_FAILURE;
  }
  return RUN_ALL_TESTS();
}
