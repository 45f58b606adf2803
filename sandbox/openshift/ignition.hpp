#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/result.hpp"

namespace tenon::sandbox {

// The server that an OpenShift node fetches its configuration from. Kubelets call it in this
// process, so whatever host their user data names, nothing is dialled.
class IgnitionServer {
 public:
  // A hosted cluster's wants a token, and a standalone cluster's does not.
  explicit IgnitionServer(bool hosted) : hosted_(hosted) {}

  // User data that leads here. Only a hosted cluster has more than one configuration.
  [[nodiscard]] std::string pointer(std::string_view config_hash = {},
                                    std::string_view node_pool = {}) const;
  // `kubelet` is a KubeletConfiguration, as JSON.
  void publish(std::string config_hash, std::string kubelet);
  // The token before this one stays good until the next rotation.
  void rotate(std::string_view secret);
  [[nodiscard]] const std::string& token() const { return token_; }

  // The kubelet's configuration, or why an instance with this user data never gets one.
  [[nodiscard]] Result<std::string> fetch(std::string_view user_data) const;

  std::function<void()> on_rotation;

 private:
  [[nodiscard]] std::string_view url() const;

  bool hosted_;
  // Guides print these, for a cluster that has one HyperShift NodePool.
  std::string token_ = "ZXhhbXBsZS10b2tlbg==";
  std::string old_token_ = token_;
  std::map<std::string, std::string, std::less<>> kubelets_{{"1a2b3c4d", "{}"}};
};

}  // namespace tenon::sandbox
