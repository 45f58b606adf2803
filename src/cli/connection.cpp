#include "cli/connection.hpp"

#include <cstdio>

#include "base/text.hpp"
#include "cli/terminal.hpp"
#include "runtime/curl_client.hpp"

namespace tenon::cli {
namespace {

constexpr Duration greeting_timeout = 15s;
constexpr int objects_a_page = 500;

Task<> run_then_stop(SystemLoop& loop, Task<> task) {
  co_await task;
  loop.stop();
}

Error with_advice(Error error, const api::Kind& kind) {
  if (error.kind == ErrorKind::not_found) {
    error.message = fmt::format(
        "the cluster does not serve {} in {}; check the context, or install Tenon's CRDs",
        kind.plural, kind.api_version);
  } else if (error.code == "403") {
    error.message += fmt::format("; ask for the right to list {} in all namespaces", kind.plural);
  }
  return error;
}

}  // namespace

void ClusterFlags::add_to(Flags& flags) {
  flags.add("--kubeconfig", kubeconfig, "The kubeconfig, if not $KUBECONFIG or ~/.kube/config");
  flags.add("--context", context, "The kubeconfig's context, if not the current one");
}

Connection::Connection(kube::Config config)
    : http_(make_curl_client(loop_)), client_(loop_, *http_, std::move(config)) {}

Result<std::unique_ptr<Connection>> Connection::open(const ClusterFlags& flags) {
  auto config = kube::find_config(flags.kubeconfig, flags.context);
  if (!config) return std::unexpected(config.error());
  std::unique_ptr<Connection> self(new Connection(std::move(*config)));

  const auto reply = self->run(self->client_.send(
      {.path = "/version", .timeout = greeting_timeout, .obey_retry_after = false}));
  if (failed_with(reply, ErrorKind::unreachable)) {
    return fail(ErrorKind::unreachable, "{}; check the cluster, or choose another with --context",
                reply.error().message);
  }
  // Some clusters keep their version to themselves.
  if (!reply && reply.error().code == "403") return self;
  if (failed_with(reply, ErrorKind::denied) || (!reply && reply.error().code.empty())) {
    return std::unexpected(reply.error());
  }
  const auto version = reply.and_then([](const std::string& text) {
    return read_json(text, [](Field root) { return root["gitVersion"].required().string(); });
  });
  if (!version) {
    return fail(ErrorKind::failed, "{} does not answer as a Kubernetes API server: {}",
                self->client_.config().server, version.error().message);
  }
  self->server_version_ = *version;
  return self;
}

void Connection::run(Task<> task) {
  Scope scope(loop_);
  scope.spawn(run_then_stop(loop_, std::move(task)));
  loop_.run();
}

Task<Result<>> Connection::list(api::Kind kind, std::function<void(Field)> visit,
                                std::string field_selector) {
  std::string token;
  do {
    const auto page = co_await client_.send(
        {.path = fmt::format("{}?limit={}&continue={}&fieldSelector={}", kube::path_of(kind),
                             objects_a_page, url_encode(token), url_encode(field_selector))});
    if (!page) co_return std::unexpected(with_advice(page.error(), kind));
    const Result<> visited = read_json(*page, [&](Field root) {
      token = root["metadata"].required()["continue"].string();
      for (const Field& item : root["items"].items()) visit(item);
    });
    if (!visited) co_return fail(fmt::format("listing {}", kind.plural), visited.error());
  } while (!token.empty());
  co_return Result<>();
}

int complain(std::string_view command, const Error& error) {
  fmt::print(stderr, "tenon {}: {}\n", command, printable(error.message));
  return 1;
}

}  // namespace tenon::cli
