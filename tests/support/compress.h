#pragma once

#include <string>
#include <string_view>

#include <boost/iostreams/device/back_inserter.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filter/zstd.hpp>
#include <boost/iostreams/filtering_stream.hpp>

namespace reel::testing {

template <class Compressor>
std::string compressed(std::string_view plain) {
  std::string packed;
  boost::iostreams::filtering_ostream stream;
  stream.push(Compressor());
  stream.push(boost::iostreams::back_inserter(packed));
  stream << plain;
  stream.reset();
  return packed;
}

inline std::string gzip(std::string_view plain) {
  return compressed<boost::iostreams::gzip_compressor>(plain);
}
inline std::string zstd(std::string_view plain) {
  return compressed<boost::iostreams::zstd_compressor>(plain);
}

}  // namespace reel::testing
