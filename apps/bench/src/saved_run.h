// What reel adds to the context of Google Benchmark's JSON.
#pragma once

#include <string>

#include "reel/bench/bench.h"

namespace reel::bench {

inline constexpr std::int64_t format_version = 1;
inline constexpr const char *version_key = "reel_bench_version", *ceiling_key = "ceiling_flops",
                            *bandwidth_key = "bandwidth_bytes";

/// `what` begins an error's message.
BenchRun parse_run(std::string text, const std::string& what);

}  // namespace reel::bench
