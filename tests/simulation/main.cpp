#include <cstdlib>
#include <span>

#include "base/text.hpp"
#include "runtime/log.hpp"
#include "sandbox/aws/account.hpp"
#include "tests/simulation/run.hpp"

namespace {

using namespace tenon;  // NOLINT(google-build-using-namespace)

// Each of these is run twice, to show that it replays.
constexpr std::int64_t replay_every = 20;

// Nothing in the caller's environment may lead the SDK to a real account, or change a run.
void isolate() {
  clearenv();
  for (const auto& [name, value] :
       api::Labels{{"AWS_EC2_METADATA_DISABLED", "true"},
                   {"AWS_CONFIG_FILE", "/dev/null"},
                   {"AWS_SHARED_CREDENTIALS_FILE", "/dev/null"},
                   {"AWS_ENDPOINT_URL", "http://127.0.0.1:1"},
                   {"AWS_REGION", "us-east-1"},
                   {"AWS_ACCESS_KEY_ID", std::string(sandbox::controller_keys.id)},
                   {"AWS_SECRET_ACCESS_KEY", std::string(sandbox::controller_keys.secret)}}) {
    setenv(name.c_str(), value.c_str(), 1);
  }
}

int simulate(std::int64_t first, std::int64_t last, bool verbose) {
  log::configure(log::Level::debug, std::vector<std::string>(verbose ? 1 : 0, "stderr"), "")
      .value();
  std::int64_t failed = 0;
  std::size_t instances = 0;
  std::int64_t evictions = 0;
  for (std::int64_t seed = first; seed <= last; ++seed) {
    simulation::Outcome outcome = simulation::run(seed, verbose);
    if (!verbose && seed % replay_every == 0 &&
        simulation::run(seed, false).digest != outcome.digest) {
      outcome.violations.emplace_back("a second run went differently");
    }
    instances += outcome.instances;
    evictions += outcome.evictions;
    if (outcome.violations.empty()) continue;
    ++failed;
    fmt::println("seed {}: {}. Replay it with `make simulate SEEDS={}`", seed,
                 outcome.violations.front(), seed);
    std::fflush(stdout);
  }
  fmt::println("{} of {} seeds passed, with {} instances and {} evictions",
               last - first + 1 - failed, last - first + 1, instances, evictions);
  return failed == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  const std::span arguments(argv, argc);
  const auto ends = split(arguments.size() == 2 ? arguments[1] : "?", '-');
  const auto first = ends.empty() ? std::nullopt : parse_integer(ends.front());
  const auto last = ends.empty() ? std::nullopt : parse_integer(ends.back());
  if (!first || !last || ends.size() > 2 || *first > *last) {
    fmt::println(stderr, "usage: tenon-simulate FIRST-LAST, or one SEED to see its story");
    return 2;
  }
  isolate();
  return simulate(*first, *last, ends.size() == 1);
}
