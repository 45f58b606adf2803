#pragma once

#include "aws/context.hpp"
#include "aws/notices.hpp"
#include "aws/stock.hpp"

namespace tenon::aws {

// Acts on the interruption queue and on EC2's status checks. To drain a node it deletes the claim,
// whose pods then get a replacement while the drain goes on.
class Interruptions {
 public:
  Interruptions(Context& context, Stock& stock)
      : context_(context), stock_(stock), scope_(context.loop) {}

  void start();

 private:
  Task<Result<>> receive();
  Task<Result<>> consume(std::string body, std::string receipt);
  Task<Result<>> check_status();
  Task<Result<>> handle(Notice notice);
  Task<Result<>> handle(const NoticeKind& kind, api::ClaimPtr claim);

  Context& context_;
  Stock& stock_;
  std::string queue_url_;
  Scope scope_;
};

}  // namespace tenon::aws
