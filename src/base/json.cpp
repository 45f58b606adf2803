#include "base/json.hpp"

#include <boost/json/serialize.hpp>
#include <fmt/format.h>

namespace tenon::json {
namespace {

void append_pretty(std::string& out, const Value& value, std::size_t indent) {
  bool first = true;
  const auto start_item = [&] {
    out += std::exchange(first, false) ? "\n" : ",\n";
    out.append(indent + 2, ' ');
  };
  if (value.is_double()) {
    out += fmt::to_string(value.get_double());
    return;
  }
  if (!value.is_structured()) {
    out += text(value);
    return;
  }
  out += value.is_array() ? '[' : '{';
  if (value.is_array()) {
    for (const Value& item : value.get_array()) {
      start_item();
      append_pretty(out, item, indent + 2);
    }
  } else {
    for (const auto& member : value.get_object()) {
      start_item();
      out += boost::json::serialize(member.key()) + ": ";
      append_pretty(out, member.value(), indent + 2);
    }
  }
  if (!first) out.append("\n").append(indent, ' ');
  out += value.is_array() ? ']' : '}';
}

}  // namespace

std::string text(const Value& value) { return boost::json::serialize(value); }

std::string pretty(const Value& value) {
  std::string out;
  append_pretty(out, value, 0);
  return out;
}

}  // namespace tenon::json
