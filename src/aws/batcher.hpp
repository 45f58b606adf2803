#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "runtime/async.hpp"

namespace tenon::aws {

struct BatchLimits {
  Duration idle;     // A batch closes when nothing has joined it for this long,
  Duration longest;  // or when it is this old,
  std::size_t most;  // or this large.
};

// Merges requests with the same key into one call. While a key's last call is under way, its next
// batch stays open, so the slower AWS lets us call, the more each call carries.
template <class In, class Out>
class Batcher {
 public:
  // Gives one answer for each request, in order.
  using Run = std::function<Task<std::vector<Out>>(std::vector<In>)>;

  Batcher(Loop& loop, BatchLimits limits, Run run)
      : loop_(loop), limits_(limits), run_(std::move(run)), finished_(loop), scope_(loop) {}

  // The request joins at once, and is carried out even if its caller is cancelled.
  Task<Out> submit(const std::string& key, In request) {
    std::shared_ptr<Batch>& open = open_[key];
    const bool first = !open || open->requests.size() >= limits_.most;
    if (first) open = std::make_shared<Batch>();
    open->requests.push_back(std::move(request));
    open->last_joined = loop_.steady();
    Task<Out> answer = open->answers.emplace_back(loop_).get();
    if (first) scope_.spawn(serve(key, open));
    return answer;
  }

 private:
  static constexpr Duration longest_hold = 30s;  // One call that hangs must not stop the next.

  struct Batch {
    std::vector<In> requests;
    std::vector<Promise<Out>> answers;
    Instant last_joined;
  };

  Task<> serve(std::string key, std::shared_ptr<Batch> batch) {
    const Instant opened = loop_.steady();
    const auto quiet_in = [&] {
      return std::min(batch->last_joined + limits_.idle, opened + limits_.longest) - loop_.steady();
    };
    while (quiet_in() > 0s && batch->requests.size() < limits_.most) {
      co_await sleep(loop_, quiet_in());
    }
    while (running_.contains(key) && loop_.steady() < opened + longest_hold) {
      co_await finished_.wait_for(opened + longest_hold - loop_.steady());
    }
    if (const auto open = open_.find(key); open != open_.end() && open->second == batch) {
      open_.erase(open);
    }
    const auto place = running_.insert(key);
    std::vector<Out> answers = co_await run_(std::move(batch->requests));
    running_.erase(place);
    finished_.notify();
    for (std::size_t i = 0; i < answers.size(); ++i) batch->answers[i].set(std::move(answers[i]));
  }

  Loop& loop_;
  BatchLimits limits_;
  Run run_;
  std::map<std::string, std::shared_ptr<Batch>> open_;
  std::multiset<std::string> running_;
  Signal finished_;
  Scope scope_;
};

}  // namespace tenon::aws
