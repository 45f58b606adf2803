#pragma once

#include <string>

#include <boost/json/value.hpp>

// Building JSON. To read it, see field.hpp.
namespace tenon::json {

using Value = boost::json::value;
using Object = boost::json::object;
using Array = boost::json::array;

[[nodiscard]] std::string text(const Value& value);

}  // namespace tenon::json
