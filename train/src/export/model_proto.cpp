// The numbers are those of the fields in onnx.proto.
#include "export/model_proto.h"

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>
#include <set>

#include <protozero/pbf_writer.hpp>

#include "reel/core/config.h"
#include "reel/core/parse_number.h"
#include "reel/io/atomic_file.h"
#include "reel/kernels/tensors.h"

namespace reel::onnx {
namespace {

using protozero::pbf_writer;

// A message may have 2 GiB.
constexpr std::int64_t most_inline_bytes = 2'000'000'000;

// Unlike a nested writer, this keeps a message that is empty.
template <class Write>
void add_message(pbf_writer& outer, int field, const Write& write) {
  std::string bytes;
  pbf_writer inner(bytes);
  write(inner);
  outer.add_message(field, bytes);
}

void add_entry(pbf_writer& outer, int field, const std::string& key, const std::string& value) {
  pbf_writer entry(outer, field);
  entry.add_string(1, key);
  entry.add_string(2, value);
}

void write_attribute(pbf_writer out, const Attribute& attribute) {
  out.add_string(1, attribute.name);
  const auto& value = attribute.value;
  if (const auto* real = std::get_if<double>(&value)) out.add_float(2, float(*real));
  if (const auto* whole = std::get_if<std::int64_t>(&value)) out.add_int64(3, *whole);
  if (const auto* text = std::get_if<std::string>(&value)) out.add_bytes(4, *text);
  if (const auto* list = std::get_if<Ints>(&value)) {
    for (const std::int64_t each : *list) out.add_int64(8, each);
  }
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
    for (const std::string& each : *texts) out.add_bytes(9, each);
  }
  out.add_enum(20, std::array{2, 1, 3, 7, 8}.at(value.index()));
}

std::string domain_of(const Node& node) {
  const std::size_t dot = node.type.rfind('.');
  return dot == std::string::npos ? "" : node.type.substr(0, dot);
}

void write_node(pbf_writer out, const Node& node) {
  for (const Value& input : node.inputs) out.add_string(1, input);
  for (const Value& output : node.outputs) out.add_string(2, output);
  out.add_string(4, node.type.substr(node.type.rfind('.') + 1));
  for (const Attribute& attribute : node.attributes) write_attribute({out, 5}, attribute);
  out.add_string(7, domain_of(node));
}

void write_port(pbf_writer out, const Port& port) {
  out.add_string(1, port.name);
  if (!port.note.empty()) out.add_string(3, port.note);
  pbf_writer type(out, 2);
  pbf_writer tensor(type, 1);
  tensor.add_int32(1, static_cast<int>(element_type(port.type)));
  add_message(tensor, 2, [&](pbf_writer& shape) {
    for (const std::string& size : port.shape) {
      add_message(shape, 1, [&](pbf_writer& dim) {
        const auto number = parse_number<std::int64_t>(size);
        if (number) dim.add_int64(1, *number);
        if (!number && size != "?") dim.add_string(2, size);
      });
    }
  });
}

std::int64_t bytes_in(const Tensor& tensor) { return tensor.numel() * size_of(tensor.dtype()); }

// The file beside the model that large weights go to.
struct ExternalData {
  explicit ExternalData(const std::filesystem::path& path) : name(path.filename()), file(path) {}
  std::string name;
  AtomicFile file;
  std::int64_t size = 0;
};

void write_tensor(pbf_writer out, const Value& name, const Tensor& given,
                  std::optional<ExternalData>& external) {
  const Tensor tensor = contiguous(given).to(Device::cpu());
  const std::string_view bytes(static_cast<const char*>(tensor.raw_data()), bytes_in(tensor));
  for (const std::int64_t size : tensor.shape()) out.add_int64(1, size);
  out.add_int32(2, static_cast<int>(element_type(to_string(tensor.dtype()))));
  out.add_string(8, name);
  if (!external || bytes.size() < 4096) return out.add_bytes(9, bytes.data(), bytes.size());
  add_entry(out, 13, "location", external->name);
  add_entry(out, 13, "offset", std::to_string(external->size));
  add_entry(out, 13, "length", std::to_string(bytes.size()));
  out.add_enum(14, 1);
  external->file.write(bytes);
  external->size += std::ssize(bytes);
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
  if (weight_bytes > most_inline_bytes) external.emplace(path.native() + ".data");

  std::string bytes;
  pbf_writer model(bytes);
  model.add_int64(1, 8);  // the version of the format
  model.add_string(2, "reel");
  model.add_string(3, REEL_VERSION);
  {
    pbf_writer graph(model, 7);
    for (const Node& node : nodes) {
      if (std::ranges::any_of(node.outputs, is_needed)) write_node({graph, 1}, node);
    }
    graph.add_string(2, "model");
    for (const auto& [name, tensor] : initializers) {
      if (is_needed(name)) write_tensor({graph, 5}, name, tensor, external);
    }
    for (const Port& port : ports) write_port({graph, port.is_output ? 12U : 11U}, port);
  }
  for (const auto& [domain, version] : versions) {
    pbf_writer set(model, 8);
    set.add_string(1, domain);
    set.add_int64(2, version);
  }
  for (const auto& [key, value] : metadata) add_entry(model, 14, key, value);

  AtomicFile file(path);
  file.write(bytes);
  if (external) external->file.commit();
  file.commit();
}

}  // namespace reel::onnx
