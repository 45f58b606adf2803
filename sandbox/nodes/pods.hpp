#pragma once

#include <map>

#include "kube/informer.hpp"
#include "kube/work_queue.hpp"

namespace tenon::sandbox {

// The part of every kubelet that starts and stops pods. No container runs.
class PodRunner {
 public:
  explicit PodRunner(kube::Client& client);

  void start();
  void node_up(const std::string& name, std::string address);
  void node_down(const std::string& name);

 private:
  struct Pod {
    static constexpr api::Kind kind{"v1", "Pod", "pods"};

    api::Metadata meta;
    std::string node;
    std::string phase;
    std::vector<std::pair<std::string, std::string>> containers;  // Name and image.
    std::optional<Time> started_at;
    Duration deletion_grace{};
    // From the pod's annotations.
    bool ready = true;
    std::optional<Duration> run_for;
    Duration stop_after{};
  };

  static Pod read(Field object);
  [[nodiscard]] json::Object status_of(const Pod& pod, bool running) const;
  Task<Result<kube::Next>> reconcile(api::ObjectKey key);

  kube::Client& client_;
  std::map<std::string, std::string> addresses_;  // Of the nodes that are up.
  kube::Informer<Pod> pods_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::sandbox
