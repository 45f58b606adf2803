#pragma once

#include <string>

#include <boost/json/value.hpp>

// Building JSON. To read it, see field.hpp.
namespace tenon::json {

using Value = boost::json::value;
using Object = boost::json::object;
using Array = boost::json::array;

[[nodiscard]] std::string text(const Value& value);
// Indented, and with 0.612 where `text` has 6.12E-1.
[[nodiscard]] std::string pretty(const Value& value);

}  // namespace tenon::json
