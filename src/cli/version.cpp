#include "cli/version.hpp"

namespace tenon::cli {

std::string_view version() { return TENON_VERSION; }

std::string_view architecture() {
#ifdef __aarch64__
  return "arm64";
#else
  return "amd64";
#endif
}

}  // namespace tenon::cli
