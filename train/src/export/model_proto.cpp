// The numbers are those of the fields in onnx.proto.
#include "export/model_proto.h"

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>
#include <set>

#include "reel/core/config.h"
#include "reel/core/fail.h"
#include "reel/core/parse_number.h"
#include "reel/io/atomic_file.h"
#include "reel/io/protobuf.h"
#include "reel/kernels/tensors.h"

namespace reel::onnx {
namespace {

// A message may have 2 GiB.
constexpr std::int64_t most_inline_bytes = 2'000'000'000;

Protobuf entry_of(const std::string& key, const std::string& value) {
  return Protobuf().text(1, key).text(2, value);
}

Protobuf proto_of(const Attribute& attribute) {
  Protobuf out;
  out.text(1, attribute.name);
  const auto& value = attribute.value;
  if (const auto* real = std::get_if<double>(&value)) out.float32(2, float(*real));
  if (const auto* whole = std::get_if<std::int64_t>(&value)) out.integer(3, *whole);
  if (const auto* text = std::get_if<std::string>(&value)) out.text(4, *text);
  if (const auto* list = std::get_if<Ints>(&value)) {
    for (const std::int64_t each : *list) out.integer(8, each);
  }
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
    for (const std::string& each : *texts) out.text(9, each);
  }
  return out.integer(20, std::array{2, 1, 3, 7, 8}.at(value.index()));
}

std::string domain_of(const Node& node) {
  const std::size_t dot = node.type.rfind('.');
  return dot == std::string::npos ? "" : node.type.substr(0, dot);
}

Protobuf proto_of(const Node& node) {
  Protobuf out;
  for (const Value& input : node.inputs) out.text(1, input);
  for (const Value& output : node.outputs) out.text(2, output);
  out.text(4, node.type.substr(node.type.rfind('.') + 1));
  for (const Attribute& attribute : node.attributes) out.message(5, proto_of(attribute));
  return out.text(7, domain_of(node));
}

Protobuf proto_of(const Port& port) {
  Protobuf shape;
  for (const std::string& size : port.shape) {
    Protobuf dim;
    const auto number = parse_number<std::int64_t>(size);
    if (number) dim.integer(1, *number);
    if (!number && size != "?") dim.text(2, size);
    shape.message(1, dim);
  }
  Protobuf out;
  out.text(1, port.name);
  if (!port.note.empty()) out.text(3, port.note);
  return out.message(
      2, Protobuf().message(1, Protobuf().integer(1, element_type(port.type)).message(2, shape)));
}

std::int64_t bytes_in(const Tensor& tensor) { return tensor.numel() * size_of(tensor.dtype()); }

// The file beside the model that large weights go to.
struct ExternalData {
  explicit ExternalData(const std::filesystem::path& path) : name(path.filename()), file(path) {}
  std::string name;
  AtomicFile file;
  std::int64_t size = 0;
};

Protobuf proto_of(const Value& name, const Tensor& given, std::optional<ExternalData>& external) {
  const Tensor tensor = contiguous(given).to(Device::cpu());
  const std::string_view bytes(static_cast<const char*>(tensor.raw_data()), bytes_in(tensor));
  Protobuf out;
  for (const std::int64_t size : tensor.shape()) out.integer(1, size);
  out.integer(2, element_type(to_string(tensor.dtype()))).text(8, name);
  if (!external || bytes.size() < 4096) {
    out.text(9, bytes);
    return out;
  }
  out.message(13, entry_of("location", external->name))
      .message(13, entry_of("offset", std::to_string(external->size)))
      .message(13, entry_of("length", std::to_string(bytes.size())))
      .integer(14, 1);
  external->file.write(bytes);
  external->size += std::ssize(bytes);
  return out;
}

}  // namespace

std::int64_t element_type(std::string_view name) {
  static const std::map<std::string_view, std::int64_t> types{{to_string(DType::float32), 1},
                                                              {to_string(DType::uint8), 2},
                                                              {to_string(DType::int32), 6},
                                                              {to_string(DType::int64), 7},
                                                              {"string", 8},
                                                              {to_string(DType::boolean), 9},
                                                              {to_string(DType::float64), 11}};
  return types.at(name);
}

void ModelProto::save(const std::filesystem::path& path) const {
  std::set<Value> needed;
  for (const Port& port : ports) needed.insert(port.name);
  const auto is_needed = [&](const Value& value) { return needed.contains(value); };
  std::map<std::string, int> versions{{"", 18}};
  for (const auto& node : std::views::reverse(nodes)) {
    if (std::ranges::none_of(node.outputs, is_needed)) continue;
    needed.insert(node.inputs.begin(), node.inputs.end());
    versions.try_emplace(domain_of(node), domain_of(node) == "ai.onnx.ml" ? 2 : 1);
  }
  std::int64_t weight_bytes = 0;
  for (const auto& [name, tensor] : initializers)
    weight_bytes += is_needed(name) ? bytes_in(tensor) : 0;
  std::optional<ExternalData> external;
  if (weight_bytes > most_inline_bytes) {
    const std::filesystem::path data = path.native() + ".data";
    if (std::filesystem::exists(data) && !std::filesystem::exists(path)) {
      fail("{} exists already; move it away, or choose another place", data.string());
    }
    external.emplace(data);
  }

  Protobuf graph;
  for (const Node& node : nodes) {
    if (std::ranges::any_of(node.outputs, is_needed)) graph.message(1, proto_of(node));
  }
  graph.text(2, "model");
  for (const auto& [name, tensor] : initializers) {
    if (is_needed(name)) graph.message(5, proto_of(name, tensor, external));
  }
  for (const Port& port : ports) graph.message(port.is_output ? 12 : 11, proto_of(port));

  constexpr int format_version = 8;
  Protobuf model;
  model.integer(1, format_version).text(2, "reel").text(3, REEL_VERSION).message(7, graph);
  for (const auto& [domain, version] : versions) {
    model.message(8, Protobuf().text(1, domain).integer(2, version));
  }
  for (const auto& [key, value] : metadata) model.message(14, entry_of(key, value));

  AtomicFile file(path);
  file.write(model.bytes());
  if (external) external->file.commit();
  file.commit();
}

}  // namespace reel::onnx
