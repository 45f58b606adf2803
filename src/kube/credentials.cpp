#include "kube/credentials.hpp"

#include "base/field.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace tenon::kube {
namespace {

// The kubelet replaces a projected token when a fifth of its life, at least 2 minutes, is left.
constexpr Duration token_file_life = 1min;
constexpr Duration expiry_margin = 1min;

Command plugin_command(const Config& config) {
  json::Object spec{{"interactive", false}};
  if (config.exec->wants_cluster_info) {
    spec["cluster"] =
        json::Object{{"server", config.server},
                     {"certificate-authority-data", base64_encode(config.transport.ca)}};
  }
  Command command = config.exec->command;
  command.environment.emplace_back("KUBERNETES_EXEC_INFO",
                                   json::text(json::Object{{"apiVersion", config.exec->api_version},
                                                           {"kind", "ExecCredential"},
                                                           {"spec", std::move(spec)}}));
  return command;
}

}  // namespace

Credentials::Credentials(Loop& loop, Config config)
    : loop_(loop),
      config_(std::move(config)),
      current_(fail(ErrorKind::denied, "no credentials yet")),
      refreshing_(loop) {}

Result<Credentials::Fetched> Credentials::fetch(const Config& config, Time now) {
  Transport transport = config.transport;
  Fetched fetched{.current = {.token = config.token}};
  if (!config.token_file.empty()) {
    const auto token = read_file(config.token_file);
    if (!token) return fail("reading the Kubernetes token", token.error());
    fetched = {.current = {.token = std::string(trim(*token))}, .renew_at = now + token_file_life};
  } else if (config.exec && config.token.empty()) {
    const auto output = run_program(plugin_command(config));
    if (!output) {
      return fail(ErrorKind::denied, "the kubeconfig's credential plug-in: {}. {}",
                  output.error().message, trim(config.exec->install_hint));
    }
    const Result<> read = read_json(*output, [&](Field credential) {
      const Field status = credential["status"].required();
      fetched.current.token = status["token"].string();
      if (status["clientCertificateData"]) {
        transport.client_certificate = status["clientCertificateData"].string();
        transport.client_key = status["clientKeyData"].required().string();
      }
      if (const auto expiry = status["expirationTimestamp"].time()) {
        fetched.renew_at = *expiry - std::min(expiry_margin, (*expiry - now) / 2);
      }
    });
    // The cause could quote the output, which holds secrets.
    if (!read) {
      return fail(ErrorKind::denied,
                  "the kubeconfig's credential plug-in {} printed no ExecCredential",
                  config.exec->command.argv.front());
    }
  }
  fetched.current.transport = std::make_shared<const Transport>(std::move(transport));
  return fetched;
}

Task<> Credentials::refresh() {
  auto fetched = co_await offload(
      loop_, Lane::blocking, [config = config_, now = loop_.now()] { return fetch(config, now); });
  rest_until_ = loop_.steady() + 2s;
  if (fetched) {
    current_ = std::move(fetched->current);
    renew_at_ = fetched->renew_at;
  } else if (!current_) {
    // Credentials that we already have may well still work, and are kept.
    current_ = std::unexpected(fetched.error());
  }
}

Task<Result<Credentials::Current>> Credentials::get() {
  const bool due = renew_at_ && loop_.now() >= *renew_at_ && loop_.steady() >= rest_until_;
  if (due && refreshing_.size() == 0) refreshing_.spawn(refresh());
  co_await refreshing_.join();
  co_return current_;
}

void Credentials::refused() {
  renew_at_ = Time{};
  // Dropped only if a fetch follows at once, so that its failure is the error that people see.
  if (loop_.steady() >= rest_until_) current_ = fail(ErrorKind::denied, "credentials were refused");
}

}  // namespace tenon::kube
