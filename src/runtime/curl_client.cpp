#include "runtime/curl_client.hpp"

#include <filesystem>
#include <map>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <curl/curl.h>

#include "base/file.hpp"
#include "runtime/async.hpp"

namespace tenon {
namespace {

namespace asio = boost::asio;

constexpr std::size_t max_reply_bytes = std::size_t{512} << 20;

template <auto release>
using Release = decltype([](auto* handle) { release(handle); });
using StringList = std::unique_ptr<curl_slist, Release<curl_slist_free_all>>;

void append(StringList& list, const std::string& line) {
  list.reset(curl_slist_append(list.release(), line.c_str()));
}

// One request and its reply. Destroying it ends the exchange.
class Transfer {
 public:
  Transfer(Loop& loop, CURLM* multi, HttpRequest request, const std::string& ca_file)
      : multi_(multi), request_(std::move(request)), done_(loop) {
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (request_.method != "GET") {
      set(CURLOPT_POSTFIELDS, request_.body.c_str());
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    }
    append(headers_, "Expect:");
    for (const auto& [name, value] : request_.headers) append(headers_, name + ": " + value);
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_USERAGENT, "tenon");

    set(CURLOPT_TIMEOUT_MS, static_cast<long>(std::max<Duration>(request_.timeout, 1ms) / 1ms));
    set(CURLOPT_CONNECTTIMEOUT, 10L);
    // A watch is silent for minutes, so only keep-alive probes notice a peer that has vanished.
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_TCP_KEEPIDLE, 15L);
    set(CURLOPT_TCP_KEEPINTVL, 5L);
    set(CURLOPT_NOSIGNAL, 1L);
    // On a shared HTTP/2 connection, libcurl runs every watch and request for each frame that
    // comes.
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));

    set(CURLOPT_PRIVATE, this);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_WRITEDATA, this);
    set(
        CURLOPT_WRITEFUNCTION, +[](char* data, std::size_t, std::size_t size, void* self) {
          return static_cast<Transfer*>(self)->receive({data, size}) ? size : CURL_WRITEFUNC_ERROR;
        });
    use_transport(request_.transport ? *request_.transport : Transport{}, ca_file);
    curl_multi_add_handle(multi_, easy_.get());
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { curl_multi_remove_handle(multi_, easy_.get()); }

  Task<Result<HttpResponse>> reply() const { return done_.get(); }

  void finish(CURLcode code) {
    if (code != CURLE_OK && !ended_by_caller_) {
      done_.set(fail(ErrorKind::unreachable, "{}",
                     error_[0] != '\0' ? error_.data() : curl_easy_strerror(code)));
      return;
    }
    response_.status = status();
    curl_header* field = nullptr;
    while ((field = curl_easy_nextheader(easy_.get(), CURLH_HEADER, -1, field)) != nullptr) {
      response_.headers.emplace_back(field->name, field->value);
    }
    done_.set(std::move(response_));
  }

 private:
  template <class T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(easy_.get(), option, value);
  }

  void set_pem(CURLoption option, const std::string& pem) {
    curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty()) set(option, &blob);
  }

  void use_transport(const Transport& transport, const std::string& ca_file) {
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    set(CURLOPT_CAINFO, transport.ca.empty() && !ca_file.empty() ? ca_file.c_str() : nullptr);
    set_pem(CURLOPT_CAINFO_BLOB, transport.ca);
    set_pem(CURLOPT_SSLCERT_BLOB, transport.client_certificate);
    set_pem(CURLOPT_SSLKEY_BLOB, transport.client_key);
    set(CURLOPT_SSL_VERIFYPEER, transport.skip_verification ? 0L : 1L);
    set(CURLOPT_SSL_VERIFYHOST, transport.skip_verification ? 0L : 2L);
    if (!transport.proxy_url.empty()) set(CURLOPT_PROXY, transport.proxy_url.c_str());
    if (!transport.server_name.empty()) verify_as(transport.server_name);
  }

  // libcurl verifies the URL's host, so the wanted name goes there and the real one is dialled.
  void verify_as(const std::string& name) {
    const std::unique_ptr<CURLU, Release<curl_url_cleanup>> url(curl_url());
    const auto part = [&](CURLUPart which) {
      char* text = nullptr;
      curl_url_get(url.get(), which, &text, 0);
      const std::unique_ptr<char, Release<curl_free>> owned(text);
      return std::string(text == nullptr ? "" : text);
    };
    curl_url_set(url.get(), CURLUPART_URL, request_.url.c_str(), 0);
    append(connect_to_, fmt::format("::{}:", part(CURLUPART_HOST)));
    set(CURLOPT_CONNECT_TO, connect_to_.get());
    curl_url_set(url.get(), CURLUPART_HOST, name.c_str(), 0);
    set(CURLOPT_URL, part(CURLUPART_URL).c_str());
  }

  [[nodiscard]] int status() const {
    long code = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &code);
    return static_cast<int>(code);
  }

  bool receive(std::string_view data) {
    if (request_.on_data && status() / 100 == 2) {
      ended_by_caller_ = ended_by_caller_ || !request_.on_data(data);
      return !ended_by_caller_;
    }
    response_.body += data;
    return response_.body.size() <= max_reply_bytes;
  }

  CURLM* multi_;
  HttpRequest request_;
  HttpResponse response_;
  bool ended_by_caller_ = false;
  Promise<Result<HttpResponse>> done_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  StringList headers_;
  StringList connect_to_;
  std::unique_ptr<CURL, Release<curl_easy_cleanup>> easy_{curl_easy_init()};
};

// A socket that libcurl owns and the loop watches.
struct Socket {
  Socket(asio::io_context& io, curl_socket_t fd) : descriptor(io, fd) {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { descriptor.release(); }

  asio::posix::stream_descriptor descriptor;
  int wanted = 0;   // Of CURL_POLL_IN and CURL_POLL_OUT.
  int awaited = 0;  // Likewise.
};

class CurlClient final : public HttpClient {
 public:
  explicit CurlClient(SystemLoop& loop) : loop_(loop) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    multi_ = curl_multi_init();
    // Busy connections count too, so with too few every request would need a new handshake.
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, 256L);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timeout);
  }
  CurlClient(const CurlClient&) = delete;
  CurlClient& operator=(const CurlClient&) = delete;
  ~CurlClient() override {
    sockets_.clear();
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, nullptr);
    curl_multi_cleanup(multi_);
  }

  Task<Result<HttpResponse>> send(HttpRequest request) override {
    const Transfer transfer(loop_, multi_, std::move(request), ca_file_);
    co_return co_await transfer.reply();
  }

 private:
  static int on_timeout(CURLM* /*multi*/, long milliseconds, void* data) {
    auto* const self = static_cast<CurlClient*>(data);
    self->timer_ = milliseconds < 0
                       ? Loop::Timer()
                       : self->loop_.after(
                             milliseconds * 1ms, [self] { self->drive(CURL_SOCKET_TIMEOUT, 0); });
    return 0;
  }

  static int on_socket(CURL* /*easy*/, curl_socket_t fd, int wanted, void* data, void* /*own*/) {
    auto* const self = static_cast<CurlClient*>(data);
    if (wanted == CURL_POLL_REMOVE) {
      self->sockets_.erase(fd);
      return 0;
    }
    std::shared_ptr<Socket>& socket = self->sockets_[fd];
    if (!socket) socket = std::make_shared<Socket>(self->loop_.io(), fd);
    socket->wanted = wanted;
    self->watch(socket);
    return 0;
  }

  void watch(const std::shared_ptr<Socket>& socket) {
    for (const int direction : {CURL_POLL_IN, CURL_POLL_OUT}) {
      if ((socket->wanted & ~socket->awaited & direction) == 0) continue;
      socket->awaited |= direction;
      using Descriptor = asio::posix::stream_descriptor;
      socket->descriptor.async_wait(
          direction == CURL_POLL_IN ? Descriptor::wait_read : Descriptor::wait_write,
          [this, direction, weak = std::weak_ptr(socket)](const boost::system::error_code&) {
            // No strong reference is held while libcurl runs, as it may close and reuse the number.
            if (weak.expired()) return;
            const curl_socket_t fd = weak.lock()->descriptor.native_handle();
            weak.lock()->awaited &= ~direction;
            drive(fd, direction == CURL_POLL_IN ? CURL_CSELECT_IN : CURL_CSELECT_OUT);
            if (const auto still_open = weak.lock()) watch(still_open);
          });
    }
  }

  void drive(curl_socket_t fd, int events) {
    int count = 0;
    curl_multi_socket_action(multi_, fd, events, &count);
    while (const CURLMsg* const message = curl_multi_info_read(multi_, &count)) {
      Transfer* transfer = nullptr;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
      transfer->finish(message->data.result);
    }
  }

  SystemLoop& loop_;
  std::string ca_file_ = system_ca_file();
  CURLM* multi_ = nullptr;
  Loop::Timer timer_;
  std::map<curl_socket_t, std::shared_ptr<Socket>> sockets_;
};

}  // namespace

std::unique_ptr<HttpClient> make_curl_client(SystemLoop& loop) {
  return std::make_unique<CurlClient>(loop);
}

std::string system_ca_file() {
  if (auto chosen = environment("SSL_CERT_FILE")) return *chosen;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (std::error_code ignored; std::filesystem::exists(path, ignored)) return path;
  }
  return {};
}

}  // namespace tenon
