#include "reel/core/fail.h"
#include "reel/io/json.h"

#include "encoding.h"

namespace reel::table {
namespace {

using nlohmann::json;
using Strings = std::vector<std::string>;

json column_to_json(const ColumnEncoding& column) {
  json object{{"name", column.name}};
  if (column.kind == Kind::categories) object["categories"] = column.categories;
  if (column.kind == Kind::dates)
    object["day_first"] = column.day_first ? json(*column.day_first) : json();
  if (column.kind == Kind::numbers || column.kind == Kind::dates) {
    object["mean"] = column.mean;
    object["scale"] = column.scale;
    object["marks_missing"] = column.marks_missing;
  }
  return object;
}

ColumnEncoding column_from_json(const json& object) {
  ColumnEncoding column{.name = object.at("name").get<std::string>()};
  if (object.contains("categories")) {
    column.kind = Kind::categories;
    column.categories = object.at("categories").get<Strings>();
  } else if (object.contains("mean")) {
    column.kind = object.contains("day_first") ? Kind::dates : Kind::numbers;
    if (!object.value("day_first", json()).is_null())
      column.day_first = object["day_first"].get<bool>();
    column.mean = object.at("mean").get<double>();
    column.scale = object.at("scale").get<double>();
    column.marks_missing = object.at("marks_missing").get<bool>();
    if (column.scale <= 0) fail("a column has the scale {}", column.scale);
  }
  return column;
}

}  // namespace

std::string to_json(const Encoding& encoding) {
  json columns = json::array();
  for (const ColumnEncoding& column : encoding.columns) columns.push_back(column_to_json(column));
  json object{{"columns", columns}, {"target", encoding.target}, {"missing", encoding.missing}};
  if (encoding.version > 1)
    object.update({{"version", encoding.version}, {"not_missing", encoding.not_missing}});
  return object.dump(-1, ' ', false, json::error_handler_t::replace);
}

Encoding encoding_from_json(std::string_view text) {
  return read_json(text, "damaged preprocessing", [](const json& object) {
    Encoding encoding{.target = whole_number(object.at("target")),
                      .missing = object.at("missing").get<Strings>(),
                      .not_missing = object.value("not_missing", Strings()),
                      .version = object.contains("version") ? 2 : 1};
    const auto& columns = object.at("columns").get_ref<const json::array_t&>();
    if (std::ssize(columns) > max_columns) fail("it has over {} columns", max_columns);
    for (const json& each : columns) encoding.columns.push_back(column_from_json(each));
    if (encoding.target < 0 || encoding.target >= std::ssize(encoding.columns) ||
        encoding.columns[encoding.target].kind >= Kind::dates) {
      fail("column {} cannot be the target", encoding.target);
    }
    return encoding;
  });
}

}  // namespace reel::table
