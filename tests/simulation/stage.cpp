#include "tests/simulation/stage.hpp"

#include <boost/container_hash/hash.hpp>

namespace tenon::simulation {
namespace {

sandbox::AccountOptions account_options(std::uint64_t seed) {
  static const auto catalog =
      sandbox::priced_catalog(api::parse_price_list("instance_type,on_demand\n"
                                                    "c5.large,0.085\nc5.2xlarge,0.34\n"
                                                    "m5.large,0.096\nm5.xlarge,0.192\n"
                                                    "m5a.2xlarge,0.344\nr5.large,0.126\n")
                                  .value())
          .value();
  return {.catalog = catalog,
          .boot_time = 5s + 1s * (seed % 7 * 10),
          .shutdown_time = 1s + 10s * (seed % 3),
          .page_limit = seed % 4 == 0 ? 5 : 1000,
          .request_limits = seed % 5 == 0,
          .seed = seed};
}

}  // namespace

Stage::Stage(std::uint64_t seed, bool verbose)
    : random(seed), aws(loop, account_options(seed)), verbose_(verbose) {}

void Stage::tell(std::string_view what) {
  boost::hash_combine(digest, loop.steady().time_since_epoch().count());
  boost::hash_combine(digest, what);
  if (verbose_) fmt::println(stderr, "{}  {}", format_time(loop.now(), 3), what);
}

void Stage::blame(std::string_view what) {
  tell(fmt::format("VIOLATION: {}", what));
  violations.push_back(fmt::format("{} {}", format_time(loop.now()), what));
}

}  // namespace tenon::simulation
