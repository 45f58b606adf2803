#pragma once

#include "kube/client.hpp"
#include "sandbox/host/processes.hpp"
#include "sandbox/host/settings.hpp"

namespace tenon::sandbox {

// Starts the components of a sandbox that has been laid out, and waits for them.
class Startup {
 public:
  Startup(Loop& loop, HttpClient& http, Folder folder, Settings settings, kube::Config admin);

  Task<Result<>> everything(bool with_controller);
  // Waits until a component that has been started is ready. An error quotes its log.
  Task<Result<>> ready(std::string_view component);

 private:
  using Probe = std::function<Task<bool>()>;

  Task<Result<>> until(std::string_view component, Probe probe);
  Task<bool> answers(std::string url);
  static Task<bool> api_has(kube::Client& server, std::string path, std::string text);
  Task<Result<>> install_everything();
  Task<Result<>> install(kube::Client& server, std::string stream);
  Task<Result<>> sign_in_controller();

  Loop& loop_;
  HttpClient& http_;
  Folder folder_;
  Settings settings_;
  kube::Client client_;
  kube::Client management_;  // Only a hosted cluster has one.
};

}  // namespace tenon::sandbox
