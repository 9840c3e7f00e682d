#include "tensorboard/graph_def.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include <fmt/format.h>

#include "reel/io/protobuf.h"
#include "reel/nn/scope_path.h"

namespace reel::tensorboard {
namespace {

using Kind = Graph::Kind;

// The numbers of the messages' fields.
namespace graph_field {
constexpr int node = 1, versions = 4;
}
namespace version_field {
constexpr int producer = 1;
}
namespace node_field {
constexpr int name = 1, op = 2, input = 3, attr = 5;
}
namespace map_field {
constexpr int key = 1, value = 2;
}
namespace attr_field {
constexpr int list = 1, s = 2, shape = 7;
}
namespace shape_field {
constexpr int dim = 2, size = 1;
}

constexpr int producer_version = 22;

// Signs such as / : ^ ( ) mean something in a node's name.
std::string plain(std::string text) {
  const auto is_sign = [](unsigned char c) { return c < 0x80 && c != '-' && std::isalnum(c) == 0; };
  std::ranges::replace_if(text, is_sign, '_');
  return text.empty() ? "_" : text;
}

// "3.0" is "3_residual/0_conv/": a folded group shows only its name, and a number says little.
std::string group_of(const Graph& graph, const std::string& layer) {
  if (layer.empty()) return "";
  std::string name = scope_path::last_part(layer);
  const std::string kind = graph.layer_kind(layer);
  if (!kind.empty() && name.find_first_not_of("0123456789") == std::string::npos)
    name += '_' + kind;
  return group_of(graph, scope_path::parent(layer)) + plain(name) + '/';
}

std::vector<std::string> unique_names(const Graph& graph) {
  std::vector<std::string> names;
  std::map<std::string, int> repeats;
  std::set<std::string> taken;
  for (const Graph::Node& node : graph.nodes()) {
    const bool is_state = node.kind == Kind::parameter || node.kind == Kind::frozen;
    const std::string wanted = group_of(graph, node.layer) +
                               plain(is_state ? scope_path::last_part(node.name) : node.name);
    std::string name = wanted;
    while (!taken.insert(name).second) name = fmt::format("{}_{}", wanted, ++repeats[wanted]);
    names.push_back(std::move(name));
  }
  return names;
}

std::string op_of(const Graph::Node& node) {
  switch (node.kind) {
    case Kind::input: return "Input";
    case Kind::parameter: return "Parameter";
    case Kind::frozen: return "Frozen";
    case Kind::constant: return "Const";
    case Kind::output: return "Output";
    default: return node.name;
  }
}

Protobuf shapes_value(const Shape& shape) {
  Protobuf dims;
  for (const std::int64_t size : shape) {
    dims.message(shape_field::dim, Protobuf().integer(shape_field::size, size));
  }
  return Protobuf().message(attr_field::list, Protobuf().message(attr_field::shape, dims));
}

void add_attribute(Protobuf& node, std::string_view key, const Protobuf& value) {
  node.message(node_field::attr,
               Protobuf().text(map_field::key, key).message(map_field::value, value));
}

}  // namespace

std::string graph_def(const Graph& graph) {
  const std::vector<std::string> names = unique_names(graph);
  Protobuf message;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Graph::Node& node = graph.nodes()[i];
    Protobuf fields;
    fields.text(node_field::name, names[i]).text(node_field::op, op_of(node));
    for (const std::int64_t input : node.inputs) fields.text(node_field::input, names[input]);
    add_attribute(fields, "_output_shapes", shapes_value(node.shape));
    add_attribute(fields, "dtype", Protobuf().text(attr_field::s, to_string(node.dtype)));
    add_attribute(fields, "shape", Protobuf().text(attr_field::s, to_string(node.shape)));
    message.message(graph_field::node, fields);
  }
  message.message(graph_field::versions,
                  Protobuf().integer(version_field::producer, producer_version));
  return message.bytes();
}

}  // namespace reel::tensorboard
