#include "runtime/http_server.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/beast/http/string_body.hpp>

#include "runtime/async.hpp"

namespace tenon {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t max_body_bytes = 8 << 20;
constexpr std::size_t max_connections = 4096;
constexpr Duration patience = 2min;  // With a peer that neither sends nor reads.

std::string head_of(const HttpResponse& response, std::string_view framing, bool keep_alive) {
  std::string text = fmt::format(
      "HTTP/1.1 {} {}\r\n{}", response.status,
      std::string_view(http::obsolete_reason(http::int_to_status(response.status))), framing);
  if (!keep_alive) text += "Connection: close\r\n";
  for (const auto& [name, value] : response.headers) text += fmt::format("{}: {}\r\n", name, value);
  return text + "\r\n";
}

Task<HttpServer::LongResponse> all_at_once(Task<HttpResponse> answer) {
  HttpResponse response = co_await answer;
  co_return HttpServer::LongResponse{std::move(response)};
}

class Connection {
 public:
  Connection(Loop& loop, tcp::socket socket) : loop_(loop), socket_(std::move(socket)) {
    error_code ignored;
    ignored = socket_.non_blocking(true, ignored);
    ignored = socket_.set_option(tcp::no_delay(true), ignored);
  }

  // False when the peer has gone, or has sent something that is not HTTP.
  Task<bool> read(http::request_parser<http::string_body>& parser) {
    bool invited = false;
    while (!parser.is_done()) {
      error_code error;
      const std::size_t used = parser.put(asio::buffer(unparsed_), error);
      unparsed_.erase(0, used);
      if (error && error != http::error::need_more) co_return false;
      if (parser.is_done() || (used > 0 && !unparsed_.empty())) continue;
      if (parser.is_header_done() && !std::exchange(invited, true) &&
          parser.get()[http::field::expect] == "100-continue") {
        co_await write("HTTP/1.1 100 Continue\r\n\r\n");
      }
      if (!co_await receive()) co_return false;
    }
    co_return true;
  }

  Task<bool> write(std::string text) {
    for (std::string_view rest = text; !rest.empty();) {
      error_code error;
      rest.remove_prefix(socket_.write_some(asio::buffer(rest), error));
      if (error &&
          (error != asio::error::would_block || !co_await ready(tcp::socket::wait_write))) {
        co_return false;
      }
    }
    co_return true;
  }

  // Without `chunked`, which HTTP/1.0 lacks, the body ends with the connection.
  Task<bool> write_pieces(HttpServer::LongResponse response, bool chunked) {
    std::string piece = response.body.empty() ? response.more() : std::move(response.body);
    for (; !piece.empty(); piece = response.more()) {
      if (chunked) piece = fmt::format("{:x}\r\n{}\r\n", piece.size(), piece);
      if (!co_await write(std::move(piece))) co_return false;
      co_await sleep(loop_, 0s);
    }
    co_return co_await write(chunked ? "0\r\n\r\n" : "");
  }

 private:
  Task<bool> receive() {
    if (!co_await ready(tcp::socket::wait_read)) co_return false;
    error_code error;
    const std::size_t kept = unparsed_.size();
    unparsed_.resize(kept + std::max<std::size_t>(socket_.available(error), 1));
    unparsed_.resize(kept + socket_.read_some(asio::buffer(unparsed_) + kept, error));
    co_return !error || error == asio::error::would_block;
  }

  Task<bool> ready(tcp::socket::wait_type direction) {
    const auto signal = std::make_shared<Signal>(loop_);
    socket_.async_wait(direction, [signal](const error_code&) { signal->notify(); });
    co_return co_await signal->wait_for(patience);
  }

  Loop& loop_;
  tcp::socket socket_;
  std::string unparsed_;
};

class BeastServer final : public HttpServer {
 public:
  BeastServer(SystemLoop& loop, tcp::acceptor acceptor, LongHandler handler)
      : loop_(loop), acceptor_(std::move(acceptor)), handler_(std::move(handler)), scope_(loop) {
    scope_.spawn(accept());
  }

  [[nodiscard]] std::uint16_t port() const override { return acceptor_.local_endpoint().port(); }

 private:
  Task<> accept() {
    while (true) {
      const Promise<tcp::socket> accepted(loop_);
      acceptor_.async_accept(
          [accepted](const error_code&, tcp::socket socket) { accepted.set(std::move(socket)); });
      tcp::socket socket = co_await accepted.get();
      if (!socket.is_open()) {
        co_await sleep(loop_, 100ms);  // Out of descriptors, most likely.
      } else if (scope_.size() <= max_connections) {
        scope_.spawn(serve(std::move(socket)));
      }
    }
  }

  Task<> serve(tcp::socket socket) {
    Connection connection(loop_, std::move(socket));
    for (bool keep_alive = true; keep_alive;) {
      http::request_parser<http::string_body> parser;
      parser.header_limit(64 << 10);
      parser.body_limit(max_body_bytes);
      if (!co_await connection.read(parser)) co_return;

      auto& message = parser.get();
      HttpRequest request{.method = message.method_string(),
                          .url = message.target(),
                          .body = std::move(message.body())};
      for (const auto& field : message)
        request.headers.emplace_back(field.name_string(), field.value());
      keep_alive = message.keep_alive();

      LongResponse response = co_await handler_(std::move(request));
      if (response.status == 0) co_return;
      const bool with_body = message.method() != http::verb::head;
      if (!response.more) {
        const std::string length = fmt::format("Content-Length: {}\r\n", response.body.size());
        std::string text = head_of(response, length, keep_alive);
        if (with_body) text += response.body;
        if (!co_await connection.write(std::move(text))) co_return;
        continue;
      }
      const bool chunked = message.version() >= 11;
      keep_alive = keep_alive && chunked;
      const std::string_view framing = chunked ? "Transfer-Encoding: chunked\r\n" : "";
      if (!co_await connection.write(head_of(response, framing, keep_alive))) co_return;
      if (!with_body) continue;
      if (!co_await connection.write_pieces(std::move(response), chunked)) co_return;
    }
  }

  Loop& loop_;
  tcp::acceptor acceptor_;
  LongHandler handler_;
  Scope scope_;
};

tcp::acceptor bind(asio::io_context& io, const std::string& address, std::uint16_t port) {
  tcp::acceptor acceptor(io);
  tcp::endpoint endpoint(asio::ip::make_address(address.empty() ? "::" : address), port);
  error_code no_ipv6;
  no_ipv6 = acceptor.open(endpoint.protocol(), no_ipv6);
  if (no_ipv6) {
    if (address.empty()) endpoint = tcp::endpoint(tcp::v4(), port);
    acceptor.open(endpoint.protocol());
  } else if (address.empty()) {
    acceptor.set_option(asio::ip::v6_only(false));
  }
  // Programs that we start must not keep the port.
  fcntl(acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
  acceptor.set_option(tcp::acceptor::reuse_address(true));
  acceptor.bind(endpoint);
  acceptor.listen();
  return acceptor;
}

}  // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::listen(SystemLoop& loop, const std::string& address,
                                                       std::uint16_t port, Handler handler) {
  return listen(loop, address, port,
                LongHandler([answer = std::move(handler)](HttpRequest request) {
                  return all_at_once(answer(std::move(request)));
                }));
}

Result<std::unique_ptr<HttpServer>> HttpServer::listen(SystemLoop& loop, const std::string& address,
                                                       std::uint16_t port, LongHandler handler) {
  try {
    return std::make_unique<BeastServer>(loop, bind(loop.io(), address, port), std::move(handler));
  } catch (const boost::system::system_error& error) {
    return fail(ErrorKind::failed, "cannot listen on {}:{}: {}", address, port,
                error.code().message());
  }
}

}  // namespace tenon
