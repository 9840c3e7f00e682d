#pragma once

#include <memory>
#include <string>

#include "reel/io/decompress.h"

namespace reel {

/// The text as UTF-8, if a byte-order mark or `encoding` names what it is in; else the same bytes.
std::unique_ptr<ByteStream> decoded(std::unique_ptr<ByteStream> bytes, const std::string& encoding,
                                    const std::string& file);

}  // namespace reel
