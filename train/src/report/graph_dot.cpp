#include <map>

#include <fmt/format.h>

#include "reel/data/atomic_file.h"
#include "reel/train/graph.h"

#include "report/scope_path.h"

namespace reel {
namespace {

using Kind = Graph::Kind;

constexpr std::string_view opening = R"(digraph model {
  graph [fontname="DejaVu Sans", fontsize=11, fontcolor="#555555", labeljust=l, style=rounded,
         color="#b5b5b5", nodesep=0.2, ranksep=0.28, newrank=true];
  node [fontname="DejaVu Sans", fontsize=11, shape=box, style="rounded,filled", margin="0.12,0.05"];
  edge [color="#444444", arrowsize=0.7];
)";

// Within a label, a backslash starts an escape and an ampersand an entity.
std::string escaped(std::string_view text) {
  std::string label;
  for (const char c : text) {
    if (c == '"' || c == '\\') label += '\\';
    label += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    if (c == '&') label += "amp;";
  }
  return label;
}

bool is_state(const Graph::Node& node) {
  return node.kind == Kind::parameter || node.kind == Kind::frozen || node.kind == Kind::constant;
}

std::string_view look_of(Kind kind) {
  switch (kind) {
    case Kind::op: return R"(color="#0072b2", fillcolor="#dcecf7")";
    case Kind::parameter: return R"(color="#e69f00", fillcolor="#fdf1d8", fontsize=9)";
    case Kind::frozen:
    case Kind::constant: return R"(color="#999999", fillcolor="#f0f0f0", fontsize=9)";
    default: return R"(color="#009e73", fillcolor="#d9f1ea")";
  }
}

class Writer {
 public:
  explicit Writer(const Graph& graph) : graph_(graph) {
    for (std::size_t i = 0; i < graph.nodes().size(); ++i) {
      layer(graph.nodes()[i].layer).nodes.push_back(i);
    }
  }

  std::string write() {
    text_ = opening;
    write_layer("", "  ");
    for (std::size_t i = 0; i < graph_.nodes().size(); ++i) {
      for (const std::int64_t input : graph_.nodes()[i].inputs) {
        // Heavy edges are kept straight, which makes the path of the data a column.
        text_ += fmt::format("  n{} -> n{} [{}];\n", input, i,
                             is_state(graph_.nodes()[input]) ? R"(color="#999999")" : "weight=10");
      }
    }
    return text_ + "}\n";
  }

 private:
  struct Layer {
    std::vector<std::size_t> nodes;
    std::vector<std::string> children;
  };

  Layer& layer(const std::string& path) {
    const auto [found, is_new] = layers_.try_emplace(path);
    if (is_new && !path.empty()) layer(scope_path::parent(path)).children.push_back(path);
    return found->second;
  }

  void write_layer(const std::string& path, const std::string& indent) {
    for (const std::size_t i : layers_[path].nodes) {
      const Graph::Node& node = graph_.nodes()[i];
      text_ += fmt::format("{}n{} [label=\"{}{}\\n{}\", {}];\n", indent, i, escaped(node.name),
                           node.kind == Kind::frozen ? " (frozen)" : "", to_string(node.shape),
                           look_of(node.kind));
    }
    for (const std::string& child : layers_[path].children) {
      const std::string kind = graph_.layer_kind(child);
      text_ += fmt::format("{0}subgraph cluster{1} {{\n{0}  label=\"{2}\";\n", indent, clusters_++,
                           escaped(kind.empty() ? child : fmt::format("{}: {}", child, kind)));
      write_layer(child, indent + "  ");
      text_ += indent + "}\n";
    }
  }

  const Graph& graph_;
  std::map<std::string, Layer> layers_;
  std::string text_;
  int clusters_ = 0;
};

}  // namespace

std::string Graph::dot() const { return Writer(*this).write(); }

void Graph::save_dot(const std::filesystem::path& file) const { write_file(file, dot()); }

}  // namespace reel
