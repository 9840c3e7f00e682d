#include <map>
#include <optional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/io/atomic_file.h"
#include "reel/nn/scope_path.h"
#include "reel/report/graph.h"

namespace reel {
namespace {

using Kind = Graph::Kind;

constexpr std::string_view opening = R"(digraph model {
  graph [fontname="DejaVu Sans", fontsize=10, fontcolor="#555555", labeljust=l, style=rounded,
         color="#b5b5b5", nodesep=0.3, ranksep=0.28];
  node [fontname="DejaVu Sans", fontsize=11, shape=box, style="rounded,filled", margin="0.15,0.06"];
  edge [color="#444444", arrowsize=0.7];
)";

// For an HTML-like label, in which a backslash still starts an escape.
std::string escaped(std::string_view text) {
  std::string label;
  for (const char c : text) {
    switch (c) {
      case '&': label += "&amp;"; break;
      case '<': label += "&lt;"; break;
      case '>': label += "&gt;"; break;
      case '\\': label += "\\\\"; break;
      default: label += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return label;
}

std::string small_line(std::string_view color, std::string_view text) {
  return fmt::format(R"(<font point-size="9" color="{}">{}</font>)", color, text);
}

bool is_state(const Graph::Node& node) {
  return node.kind == Kind::parameter || node.kind == Kind::frozen;
}

std::string_view look_of(Kind kind) {
  switch (kind) {
    case Kind::op: return R"(color="#0072b2", fillcolor="#e6f1f9")";
    case Kind::constant: return R"(color="#999999", fillcolor="#f0f0f0")";
    default: return R"(color="#009e73", fillcolor="#d9f1ea")";
  }
}

// Parameters are listed in the box of the op that takes them, and a layer of one op is only that
// box. As nodes and frames of their own they would turn a deep model's column into a staircase.
class Writer {
 public:
  explicit Writer(const Graph& graph) : graph_(graph), nodes_(graph.nodes()) {
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (!is_state(nodes_[i])) layer(nodes_[i].layer).nodes.push_back(i);
    }
  }

  std::string write() {
    text_ = opening;
    write_contents(layers_[""], "  ");
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (!is_state(nodes_[i])) write_edges_to(i);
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

  void write_node(std::size_t i, const std::string& caption, const std::string& indent) {
    std::vector<std::string> lines;
    if (!caption.empty()) lines.push_back(small_line("#555555", caption));
    lines.push_back(fmt::format("<b>{}</b>", escaped(nodes_[i].name)));
    lines.push_back(to_string(nodes_[i].shape));
    for (const std::int64_t input : nodes_[i].inputs) {
      const Graph::Node& state = nodes_[input];
      const std::string text = fmt::format("{} {}", escaped(state.name), to_string(state.shape));
      if (state.kind == Kind::parameter) lines.push_back(small_line("#a84a00", text));
      if (state.kind == Kind::frozen) lines.push_back(small_line("#777777", text + ", frozen"));
    }
    text_ += fmt::format("{}n{} [label=<{}>, {}];\n", indent, i, fmt::join(lines, "<br/>"),
                         look_of(nodes_[i].kind));
  }

  // A parameter has a source if a server sends it, and its op's box then stands for it.
  void write_edges_to(std::size_t i) {
    std::optional<std::int64_t> server;
    for (const std::int64_t input : nodes_[i].inputs) {
      if (!is_state(nodes_[input])) {
        text_ += fmt::format("  n{} -> n{};\n", input, i);
      } else if (!nodes_[input].inputs.empty()) {
        server = nodes_[input].inputs.front();
      }
    }
    if (server) text_ += fmt::format("  n{} -> n{} [style=dashed];\n", *server, i);
  }

  void write_contents(const Layer& layer, const std::string& indent) {
    for (const std::size_t i : layer.nodes) write_node(i, "", indent);
    for (const std::string& path : layer.children) {
      const Layer& child = layers_[path];
      const std::string kind = graph_.layer_kind(path);
      const std::string caption = escaped(kind.empty() ? path : fmt::format("{}: {}", path, kind));
      if (child.nodes.size() == 1 && child.children.empty()) {
        write_node(child.nodes[0], caption, indent);
        continue;
      }
      text_ += fmt::format("{0}subgraph cluster{1} {{\n{0}  label=<{2}>;\n", indent, clusters_++,
                           caption);
      write_contents(child, indent + "  ");
      text_ += indent + "}\n";
    }
  }

  const Graph& graph_;
  const std::vector<Graph::Node>& nodes_;
  std::map<std::string, Layer> layers_;
  std::string text_;
  int clusters_ = 0;
};

}  // namespace

std::string Graph::dot() const { return Writer(*this).write(); }

void Graph::save_dot(const std::filesystem::path& file) const { write_file(file, dot()); }

}  // namespace reel
