#include "sandbox/host/settings.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.hpp"
#include "base/text.hpp"

namespace tenon::sandbox {
namespace {

// A socket that holds the port on loopback, or -1.
int occupy(std::int64_t port) {
  const int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<std::uint16_t>(port)),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (holder < 0 ||
      bind(holder, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    return holder;
  }
  close(holder);
  return -1;
}

Settings read_settings(Field root) {
  return {.flavor = root["flavor"].string("eks"),
          .cluster_name = root["clusterName"].string(),
          .eks_version = root["eksVersion"].string(),
          .credentials = root["credentials"].string(),
          .prices = base64_decode(root["prices"].view()).value_or(""),
          .iam_policy = root["iamPolicy"].string(),
          .boot_time = root["bootTime"].required().duration().value(),
          .shutdown_time = root["shutdownTime"].required().duration().value(),
          .session_lifetime = root["sessionLifetime"].required().duration().value(),
          .page_limit = root["pageLimit"].integer(),
          .request_limits = root["requestLimits"].boolean(),
          .record = root["record"].boolean(),
          .first_port = root["firstPort"].integer()};
}

}  // namespace

std::string Settings::url(Port which) const {
  const bool secure = which == Port::apiserver || which == Port::management;
  return fmt::format("{}://127.0.0.1:{}", secure ? "https" : "http", port(which));
}

Cluster Settings::cluster() const {
  return {.name = cluster_name,
          .version = eks_version,
          .endpoint = url(Port::apiserver),
          .flavor =
              static_cast<Flavor>(std::ranges::find(flavor_names, flavor) - flavor_names.begin())};
}

Result<> save(const Folder& folder, const Settings& settings) {
  // A price file may be in any encoding.
  const json::Object object{{"flavor", settings.flavor},
                            {"clusterName", settings.cluster_name},
                            {"eksVersion", settings.eks_version},
                            {"credentials", settings.credentials},
                            {"prices", base64_encode(settings.prices)},
                            {"iamPolicy", settings.iam_policy},
                            {"bootTime", format_duration(settings.boot_time)},
                            {"shutdownTime", format_duration(settings.shutdown_time)},
                            {"sessionLifetime", format_duration(settings.session_lifetime)},
                            {"pageLimit", settings.page_limit},
                            {"requestLimits", settings.request_limits},
                            {"record", settings.record},
                            {"firstPort", settings.first_port}};
  return write_file(folder.state("settings.json"), json::text(object));
}

Result<Settings> load_settings(const Folder& folder) {
  return folder.check()
      .and_then([&] { return read_file(folder.state("settings.json")); })
      .and_then([](const std::string& text) { return read_json(text, read_settings); });
}

Result<AccountOptions> account_options(const Settings& settings) {
  AccountOptions options{.cluster = settings.cluster(),
                         .boot_time = settings.boot_time,
                         .shutdown_time = settings.shutdown_time,
                         .session_lifetime = settings.session_lifetime,
                         .page_limit = settings.page_limit,
                         .request_limits = settings.request_limits,
                         .check_signing_time = true};
  if (!settings.prices.empty()) {
    auto catalog = api::parse_price_list(settings.prices).and_then(priced_catalog);
    if (!catalog) return fail("--prices", catalog.error());
    options.catalog = std::move(*catalog);
  }
  if (!settings.iam_policy.empty()) {
    auto policy = Policy::parse(settings.iam_policy);
    if (!policy) return fail("--iam-policy", policy.error());
    options.policy = std::move(*policy);
  }
  return options;
}

Result<std::int64_t> reserve_ports() {
  // Below the ports that the kernel hands to outgoing connections, so that a component's port is
  // still free when it is restarted.
  constexpr std::int64_t lowest = 20000;
  constexpr std::int64_t blocks = 1000;
  constexpr std::int64_t block_size = 10;
  Random random = Random::from_system();
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::int64_t first =
        lowest + block_size * static_cast<std::int64_t>(random.below(blocks));
    const int reservation = occupy(first);
    bool free = reservation >= 0;
    for (int offset = 1; free && offset < std::to_underlying(Port::count); ++offset) {
      const int probe = occupy(first + offset);
      free = probe >= 0 && close(probe) == 0;
    }
    if (free) return first;
    if (reservation >= 0) close(reservation);
  }
  return fail(ErrorKind::failed, "no ports are free on 127.0.0.1 between {} and {}", lowest,
              lowest + blocks * block_size);
}

}  // namespace tenon::sandbox
