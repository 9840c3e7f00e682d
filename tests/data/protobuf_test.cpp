#include "reel/io/protobuf.h"

#include <gtest/gtest.h>

namespace reel {
namespace {

using namespace std::string_literals;

// 150 is 0x96 0x01 as a varint, and a negative number takes ten bytes.
TEST(Protobuf, WritesTheWireFormat) {
  EXPECT_EQ(Protobuf().integer(1, 150).text(2, "ab").bytes(), "\x08\x96\x01\x12\x02"s + "ab");
  EXPECT_EQ(Protobuf().integer(16, -1).bytes(), "\x80\x01" + std::string(9, '\xFF') + '\x01');
  EXPECT_EQ(Protobuf().float32(3, 1).message(4, {}).bytes(), "\x1D\0\0\x80\x3F\x22\0"s);
}

TEST(Protobuf, ReadsTheFieldsThatAreWhole) {
  const std::string bytes = Protobuf().float64(1, 2).integer(2, 300).text(5, "tag").bytes();
  const std::vector<ProtobufField> fields = protobuf_fields(bytes);
  ASSERT_EQ(fields.size(), 3);
  EXPECT_EQ(fields[1].integer, 300);
  EXPECT_EQ(fields[2].number, 5);
  EXPECT_EQ(fields[2].bytes, "tag");
  for (std::size_t length = 0; length < bytes.size(); ++length) {
    const std::size_t whole = std::size_t{length >= 9} + std::size_t{length >= 12};
    EXPECT_EQ(protobuf_fields(std::string_view(bytes).substr(0, length)).size(), whole);
  }
}

}  // namespace
}  // namespace reel
