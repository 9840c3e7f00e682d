#include "tensorboard/events.h"

#include <bit>
#include <chrono>
#include <cstring>

#include <boost/crc.hpp>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace reel::tensorboard {
namespace {

using protozero::pbf_reader;
using protozero::pbf_writer;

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

template <class AddContent>
std::string event_record(std::int64_t step, const AddContent& add_content) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  std::string bytes;
  pbf_writer message(bytes);
  message.add_double(event::wall_time, now.count());
  if (step != 0) message.add_int64(event::step, step);
  add_content(message);
  return framed(bytes);
}

template <class AddContent>
std::string value_record(std::int64_t step, std::string_view tag, const AddContent& add_content) {
  return event_record(step, [&](pbf_writer& message) {
    pbf_writer values(message, event::summary);
    pbf_writer value(values, summary::value);
    value.add_string(summary_value::tag, tag.data(), tag.size());
    add_content(value);
  });
}

void read_summary(pbf_reader values, Record& record) {
  if (!values.next(summary::value)) return;
  for (pbf_reader value = values.get_message(); value.next();) {
    if (value.tag() == summary_value::tag) {
      record.tag = value.get_string();
      continue;
    }
    if (value.tag() == summary_value::simple_value) record.kind = Record::Kind::scalar;
    if (value.tag() == summary_value::histo) record.kind = Record::Kind::histogram;
    value.skip();
  }
}

Record read_event(std::string_view bytes) {
  Record record;
  for (pbf_reader message(bytes.data(), bytes.size()); message.next();) {
    switch (message.tag()) {
      case event::step: record.step = message.get_int64(); break;
      case event::summary: read_summary(message.get_message(), record); break;
      case event::graph_def: record.kind = Record::Kind::graph; [[fallthrough]];
      default: message.skip();
    }
  }
  return record;
}

}  // namespace

std::string version_record() {
  return event_record(
      0, [](pbf_writer& message) { message.add_string(event::file_version, "brain.Event:2"); });
}

std::string start_record(std::int64_t step) {
  return event_record(step, [](pbf_writer& message) {
    pbf_writer(message, event::session_log).add_enum(session_log::status, status_start);
  });
}

std::string scalar_record(std::int64_t step, std::string_view tag, double value) {
  return value_record(step, tag, [&](pbf_writer& message) {
    message.add_float(summary_value::simple_value, static_cast<float>(value));
  });
}

std::string histogram_record(std::int64_t step, std::string_view tag, const Histogram& histogram) {
  std::vector<double> edges(histogram.buckets.size());
  for (std::size_t i = 0; i < edges.size(); ++i) edges[i] = histogram.right_edge(i);
  return value_record(step, tag, [&](pbf_writer& value) {
    pbf_writer message(value, summary_value::histo);
    message.add_double(histo::min, histogram.low);
    message.add_double(histo::max, histogram.high);
    message.add_double(histo::num, histogram.count);
    message.add_double(histo::sum, histogram.sum);
    message.add_double(histo::sum_squares, histogram.sum_of_squares);
    message.add_packed_double(histo::bucket_limit, edges.begin(), edges.end());
    message.add_packed_double(histo::bucket, histogram.buckets.begin(), histogram.buckets.end());
  });
}

std::string graph_record(std::string_view graph_def) {
  return event_record(0, [&](pbf_writer& message) {
    message.add_bytes(event::graph_def, graph_def.data(), graph_def.size());
  });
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
