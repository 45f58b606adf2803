#include "base/json.hpp"

#include <boost/json/serialize.hpp>

namespace tenon::json {

std::string text(const Value& value) { return boost::json::serialize(value); }

}  // namespace tenon::json
