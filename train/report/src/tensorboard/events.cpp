#include "tensorboard/events.h"

#include <bit>
#include <chrono>
#include <cstring>

#include <boost/crc.hpp>

#include "reel/io/protobuf.h"

namespace reel::tensorboard {
namespace {

// The numbers of the messages' fields.
namespace event {
constexpr int wall_time = 1, step = 2, file_version = 3, graph_def = 4, summary = 5;
constexpr int session_log = 7;
}  // namespace event
namespace session_log {
constexpr int status = 1;
}
namespace summary {
constexpr int value = 1;
}
namespace summary_value {
constexpr int tag = 1, simple_value = 2, histo = 5;
}
namespace histo {
constexpr int min = 1, max = 2, num = 3, sum = 4, sum_squares = 5, bucket_limit = 6, bucket = 7;
}

constexpr int status_start = 1;

// A record is a length of 8 bytes, its checksum of 4, the event, and its checksum.
static_assert(std::endian::native == std::endian::little);
constexpr std::size_t header_bytes = 12;
constexpr std::size_t framing_bytes = 16;

template <class Integer>
std::string bytes_of(Integer value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string checksum(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc32c;
  crc32c.process_bytes(bytes.data(), bytes.size());
  return bytes_of(std::rotr(static_cast<std::uint32_t>(crc32c.checksum()), 15) + 0xA282EAD8U);
}

std::string framed(std::string_view event) {
  const std::string length = bytes_of<std::uint64_t>(event.size());
  return length + checksum(length) + std::string(event) + checksum(event);
}

std::string event_record(std::int64_t step, int field, std::string_view content) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  Protobuf message;
  message.float64(event::wall_time, now.count());
  if (step != 0) message.integer(event::step, step);
  return framed(message.text(field, content).bytes());
}

std::string value_record(std::int64_t step, const Protobuf& value) {
  return event_record(step, event::summary, Protobuf().message(summary::value, value).bytes());
}

void read_summary(std::string_view bytes, Record& record) {
  const std::vector<ProtobufField> values = protobuf_fields(bytes);
  if (values.empty()) return;
  for (const ProtobufField& field : protobuf_fields(values.front().bytes)) {
    if (field.number == summary_value::tag) record.tag = field.bytes;
    if (field.number == summary_value::simple_value) record.kind = Record::Kind::scalar;
    if (field.number == summary_value::histo) record.kind = Record::Kind::histogram;
  }
}

Record read_event(std::string_view bytes) {
  Record record;
  for (const ProtobufField& field : protobuf_fields(bytes)) {
    if (field.number == event::step) record.step = static_cast<std::int64_t>(field.integer);
    if (field.number == event::summary) read_summary(field.bytes, record);
    if (field.number == event::graph_def) record.kind = Record::Kind::graph;
  }
  return record;
}

}  // namespace

std::string version_record() { return event_record(0, event::file_version, "brain.Event:2"); }

std::string start_record(std::int64_t step) {
  return event_record(step, event::session_log,
                      Protobuf().integer(session_log::status, status_start).bytes());
}

std::string scalar_record(std::int64_t step, std::string_view tag, double value) {
  return value_record(step, Protobuf()
                                .text(summary_value::tag, tag)
                                .float32(summary_value::simple_value, static_cast<float>(value)));
}

std::string histogram_record(std::int64_t step, std::string_view tag, const Histogram& histogram) {
  std::vector<double> edges(histogram.buckets.size());
  for (std::size_t i = 0; i < edges.size(); ++i) edges[i] = histogram.right_edge(i);
  Protobuf counts;
  counts.float64(histo::min, histogram.low)
      .float64(histo::max, histogram.high)
      .float64(histo::num, histogram.count)
      .float64(histo::sum, histogram.sum)
      .float64(histo::sum_squares, histogram.sum_of_squares)
      .packed(histo::bucket_limit, edges)
      .packed(histo::bucket, histogram.buckets);
  return value_record(
      step, Protobuf().text(summary_value::tag, tag).message(summary_value::histo, counts));
}

std::string graph_record(std::string_view graph_def) {
  return event_record(0, event::graph_def, graph_def);
}

std::vector<Record> parse_records(std::string_view file) {
  std::vector<Record> records;
  while (file.size() >= framing_bytes) {
    std::uint64_t length = 0;
    std::memcpy(&length, file.data(), sizeof length);
    if (length > file.size() - framing_bytes) break;
    const std::string_view event = file.substr(header_bytes, length);
    if (!file.starts_with(framed(event))) break;
    records.push_back(read_event(event));
    records.back().bytes = file.substr(0, framing_bytes + length);
    file.remove_prefix(framing_bytes + length);
  }
  return records;
}

}  // namespace reel::tensorboard
