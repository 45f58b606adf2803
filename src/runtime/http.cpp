#include "runtime/http.hpp"

#include <strings.h>

namespace tenon {

std::string_view header(const HttpHeaders& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (key.size() == name.size() && strncasecmp(key.c_str(), name.begin(), name.size()) == 0) {
      return value;
    }
  }
  return {};
}

}  // namespace tenon
