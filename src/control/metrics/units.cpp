#include "control/metrics/units.hpp"

#include <algorithm>
#include <cctype>

#include "api/resources.hpp"
#include "base/text.hpp"

namespace tenon::control {

std::string snake_case(std::string_view name) {
  std::string words;
  for (const char letter : name) {
    if (!words.empty() && std::isupper(static_cast<unsigned char>(letter)) != 0) words += '_';
    words += letter;
  }
  return resource_type(words);
}

std::string resource_type(std::string_view name) {
  std::string type = lower_case(name);
  std::ranges::replace(type, '-', '_');
  return type;
}

double in_metric_units(std::string_view resource, std::int64_t amount) {
  return static_cast<double>(amount) / (resource == api::resource::cpu ? 1000 : 1);
}

}  // namespace tenon::control
